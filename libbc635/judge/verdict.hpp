#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

enum class Verdict { kBetter, kWorse, kSame, kMixed, kInconclusive };

/// What one percentile says. The last three say why it is undecided.
enum class Finding { kBetter, kWorse, kSame, kTooFewSamples, kBucketsTooWide, kWithinNoise };

std::string_view name_of(Verdict verdict);
std::string_view name_of(Finding finding);

/// One percentile on both sides, with each missed alarm counted at its own lateness.
struct Shift {
    std::string_view percentile;
    std::optional<Interval> baseline;
    std::optional<Interval> candidate;
    Finding finding = Finding::kTooFewSamples;
};

struct Judgement {
    Verdict verdict = Verdict::kInconclusive;
    std::string reason;
    std::vector<Shift> shifts;
    bool unlike = false;  ///< The verdict was taken back, since the sides measured different things.
};

/// Judges by the size of the shifts, since with a million samples every difference is significant.
Judgement judge(const Series& baseline, const Series& candidate);

/// The least and the most that the candidate can lie above the baseline. An end without a bound is +-kUnbounded.
std::optional<Interval> shift_between(const std::optional<Interval>& baseline,
                                      const std::optional<Interval>& candidate);

}  // namespace bc635
