#include "libbc635/judge/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635 {
namespace {

constexpr std::uint64_t kFewestSamples = 100;
constexpr std::uint64_t kFewestBeyondPercentile = 10;
/// p50, p90 and p99 must all be decided for "same".
constexpr std::size_t kPercentilesForSame = 3;

/// The smallest shift that matters, from a given latency: a tenth of it, and at least two of our finest buckets.
std::int64_t tolerance_at(std::int64_t ns) {
    return std::max<std::int64_t>(ns / 10, 200);
}

Histogram with_missed(const Series& series) {
    Histogram all = series.histogram;
    all.merge(series.missed_histogram);
    return all;
}

bool has_enough_samples(const Histogram& histogram, Quantile quantile) {
    const std::uint64_t count = histogram.count();
    return count >= kFewestSamples && count - rank_of(quantile, count) >= kFewestBeyondPercentile;
}

/// Where the percentile of another run might fall by chance: two standard deviations of its rank, either way.
Interval chance_range(const Histogram& histogram, Quantile quantile) {
    const std::uint64_t count = histogram.count();
    const double share = quantile.per_billion / 1e9;
    const auto spread =
        static_cast<std::uint64_t>(std::ceil(2 * std::sqrt(static_cast<double>(count) * share * (1 - share))));
    const std::uint64_t rank = rank_of(quantile, count);
    return {histogram.at_rank(rank - std::min(spread, rank - 1)).value().low_ns,
            histogram.at_rank(std::min(rank + spread, count)).value().high_ns};
}

bool clearly_above(const Interval& upper, const Interval& lower) {
    return lower.high_ns != kUnbounded && upper.low_ns - lower.high_ns > tolerance_at(lower.high_ns);
}

/// A microsecond is always close enough, or no table of whole microseconds could be the same as itself.
bool surely_close(const Interval& one, const Interval& other) {
    const auto at_most_slightly_above = [](const Interval& upper, const Interval& lower) {
        return upper.high_ns != kUnbounded &&
               upper.high_ns - lower.low_ns <= std::max(tolerance_at(lower.low_ns), kMicrosecond);
    };
    return at_most_slightly_above(one, other) && at_most_slightly_above(other, one);
}

bool is_narrow(const Interval& interval) {
    return interval.high_ns != kUnbounded && interval.high_ns - interval.low_ns <= tolerance_at(interval.low_ns) / 2;
}

Finding find_shift(const Shift& shift, const Histogram& baseline, const Histogram& candidate, Quantile quantile) {
    if (!has_enough_samples(baseline, quantile) || !has_enough_samples(candidate, quantile)) {
        return Finding::kTooFewSamples;
    }
    const Interval before = shift.baseline.value();
    const Interval after = shift.candidate.value();
    const Interval chance_before = chance_range(baseline, quantile);
    const Interval chance_after = chance_range(candidate, quantile);
    if (clearly_above(after, before)) {
        return chance_after.low_ns >= chance_before.high_ns ? Finding::kWorse : Finding::kWithinNoise;
    }
    if (clearly_above(before, after)) {
        return chance_before.low_ns >= chance_after.high_ns ? Finding::kBetter : Finding::kWithinNoise;
    }
    // Narrow buckets that straddle the tolerance show a shift of about that size, which is not yet a change.
    return surely_close(before, after) || (is_narrow(before) && is_narrow(after)) ? Finding::kSame
                                                                                  : Finding::kBucketsTooWide;
}

/// "p50, p90", or nothing.
std::string percentiles_with(std::span<const Shift> shifts, Finding finding) {
    std::vector<std::string> names;
    for (const Shift& shift : shifts) {
        if (shift.finding == finding) {
            names.emplace_back(shift.percentile);
        }
    }
    return join(names, ", ");
}

bool may_hide_a_doubling(const Shift& shift) {
    return shift.finding == Finding::kBucketsTooWide &&
           shift.candidate.value().high_ns / 2 > shift.baseline.value().low_ns;
}

bool lost_too_many(const Series& series) {
    return lost_alarms(series) > (series.count() + series.missed) / 100;
}

std::pair<Verdict, std::string> decide(std::span<const Shift> shifts, bool alarms_were_lost) {
    const std::string worse = percentiles_with(shifts, Finding::kWorse);
    const std::string better = percentiles_with(shifts, Finding::kBetter);
    const std::string too_wide = percentiles_with(shifts, Finding::kBucketsTooWide);
    if (!worse.empty()) {
        return better.empty() ? std::pair(Verdict::kWorse, "higher at " + worse)
                              : std::pair(Verdict::kMixed, fmt::format("lower at {}, but higher at {}", better, worse));
    }
    if (alarms_were_lost) {
        return {Verdict::kInconclusive, "over 1% of the alarms were lost, with unknown latency"};
    }
    if (!better.empty() && std::ranges::none_of(shifts, may_hide_a_doubling)) {
        return {Verdict::kBetter, "lower at " + better};
    }
    if (!too_wide.empty()) {
        return {Verdict::kInconclusive, "the buckets are too wide to tell at " + too_wide};
    }
    for (const Finding undecided : {Finding::kTooFewSamples, Finding::kWithinNoise}) {
        if (const std::string names = percentiles_with(shifts.first(kPercentilesForSame), undecided); !names.empty()) {
            return {Verdict::kInconclusive, fmt::format("too few samples to tell at {}; measure for longer", names)};
        }
    }
    return {Verdict::kSame, "no shift that matters at " + percentiles_with(shifts, Finding::kSame)};
}

bool maximum_doubled(const Series& baseline, const Series& candidate) {
    const auto before = maximum_of(baseline);
    const auto after = maximum_of(candidate);
    return before && after && after->low_ns / 2 > before->high_ns;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    constexpr std::array kNames{"better", "worse", "same", "mixed", "inconclusive"};
    return kNames.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Finding finding) {
    constexpr std::array kNames{"better", "worse", "same", "too few samples", "buckets too wide", "within noise"};
    return kNames.at(static_cast<std::size_t>(finding));
}

Judgement judge(const Series& baseline, const Series& candidate) {
    const Histogram before = with_missed(baseline);
    const Histogram after = with_missed(candidate);
    Judgement judgement;
    for (const auto& [name, quantile] : kReportedQuantiles) {
        Shift shift{name, baseline.percentile_with_missed(quantile), candidate.percentile_with_missed(quantile)};
        shift.finding = find_shift(shift, before, after, quantile);
        judgement.shifts.push_back(shift);
    }
    std::tie(judgement.verdict, judgement.reason) =
        decide(judgement.shifts, lost_too_many(baseline) || lost_too_many(candidate));
    if (judgement.verdict != Verdict::kWorse && maximum_doubled(baseline, candidate)) {
        judgement.reason += "; the maximum more than doubled, but one sample decides nothing";
    }
    return judgement;
}

std::optional<Interval> shift_between(const std::optional<Interval>& baseline,
                                      const std::optional<Interval>& candidate) {
    if (!baseline || !candidate) {
        return std::nullopt;
    }
    return Interval{baseline->high_ns == kUnbounded ? -kUnbounded : candidate->low_ns - baseline->high_ns,
                    candidate->high_ns == kUnbounded ? kUnbounded : candidate->high_ns - baseline->low_ns};
}

}  // namespace bc635
