// What the samples say. The evidence is the spread between runs, and never the number of samples.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/judge/matchup.hpp"
#include "analysis/judge/rank_tests.hpp"

namespace bc635 {

/// What one figure says. All after the first three say why it is undecided.
enum class Finding { kBetter, kWorse, kSame, kTooFewSamples, kBucketsTooWide, kWithinNoise, kNotJudged };

std::string_view name_of(Finding finding);

/// One figure of one contest.
struct Change {
    std::string figure;
    const Contest* contest = nullptr;
    Finding finding = Finding::kWithinNoise;
    double factor = 1;  ///< The candidate's over the baseline's.

    // The rest is known only over rounds.
    bool is_share = false;  ///< Otherwise it is a latency.
    double baseline = 0;    ///< Of the median round, in nanoseconds or as a share of one.
    double candidate = 0;
    RankEstimate estimate;  ///< As fractions of the baseline.
};

struct Evidence {
    std::vector<Change> changes;
    std::string against_better;  ///< A sign of a worse tail or more missed alarms that falls short of proof.
    bool same = false;
};

/// Gaps that identical runs do not show. With several runs a side, each must show them.
Evidence evidence_of_gaps(const Matchup& matchup);
/// Rank tests over the rounds, of which there must be enough.
Evidence evidence_of_rounds(const Matchup& matchup);

/// Whether the rounds are days, and a drift between them may explain this shift of their logarithms.
bool drift_may_explain(const Contest& contest, const TwoSamples& logarithms, double shift);

/// The least that `upper` is as a multiple of `lower`. Latencies count as at least our finest bucket.
double least_factor(const std::optional<Interval>& upper, const std::optional<Interval>& lower);

}  // namespace bc635
