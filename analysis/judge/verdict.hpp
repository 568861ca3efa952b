#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/judge/evidence.hpp"

namespace bc635 {

enum class Verdict { kBetter, kWorse, kSame, kMixed, kInconclusive };

std::string_view name_of(Verdict verdict);

/// One percentile of all the rounds of both sides, with each missed alarm counted at its own lateness.
struct Shift {
    std::string_view percentile;
    std::optional<Interval> baseline;
    std::optional<Interval> candidate;
    Finding finding = Finding::kNotJudged;
};

/// It points into the matchup that it was made from.
struct Judgement {
    Verdict verdict = Verdict::kInconclusive;
    std::string reason;
    std::vector<Change> changes;
    const Contest* worst_cpu = nullptr;  ///< Where several are judged.
    bool unlike = false;                 ///< The verdict was taken back, since the sides measured different things.
};

/// Says better, worse or same only where it would hold on a rerun.
Judgement judge(const Matchup& matchup);

/// Without a contest, the percentiles are unknown.
std::vector<Shift> shifts_in(const Contest* contest, const Judgement& judgement);

/// The least and the most that the candidate can lie above the baseline. An end without a bound is +-kUnbounded.
std::optional<Interval> shift_between(const std::optional<Interval>& baseline,
                                      const std::optional<Interval>& candidate);

}  // namespace bc635
