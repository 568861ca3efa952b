// One run has no spread to go by, so these sizes come from recorded runs of an unchanged, noisy machine.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/judge/evidence.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635 {
namespace {

constexpr double kLeastSeparation = 0.99;
constexpr double kLeastMedianFactor = 1.4;
constexpr double kLeastTimeLostFactor = 3;
constexpr double kTenfold = 10;
constexpr std::uint64_t kFewestSamples = 100;
constexpr std::uint64_t kFewestBeyondPercentile = 1000;

std::uint64_t beyond(Quantile quantile, std::uint64_t count) {
    return count - std::min(count, rank_of(quantile, count));
}

/// The chance that a sample of `upper` surely exceeds one of `lower`.
double separation(const Histogram& upper, const Histogram& lower) {
    double pairs = 0;
    double below = 0;
    auto next = lower.buckets().begin();
    for (const Bucket& bucket : upper.buckets()) {
        for (; next != lower.buckets().end() && next->high_ns <= bucket.low_ns; ++next) {
            below += static_cast<double>(next->count);
        }
        pairs += below * static_cast<double>(bucket.count);
    }
    return pairs / static_cast<double>(upper.count()) / static_cast<double>(lower.count());
}

/// How far one run lies above another in one figure.
struct Lead {
    std::string_view figure;
    double factor = 0;
    double needed = kTenfold;
    bool supported = false;  ///< By enough samples.
};

Lead lead_in_time_lost(const Round& upper, const Round& lower) {
    // If gaps come at random. One long gap makes it as large as the loss.
    const auto deviation = [](const Round& round) {
        const double typical_ns = std::hypot(round.series.mean_ns.value_or(0), round.series.stddev_ns.value_or(0));
        return std::sqrt(static_cast<double>(round.series.count())) * typical_ns / *round.watched_ns;
    };
    return {"time lost", (upper.time_lost() + 1e-9) / (lower.time_lost() + 1e-9), kLeastTimeLostFactor,
            upper.time_lost() - lower.time_lost() > 3 * std::hypot(deviation(upper), deviation(lower))};
}

/// A hypervisor that takes the CPU away now and then makes any tail, in one run and not in the next.
bool was_robbed(const Round& round) {
    const Result& run = round.run->result;
    const double measured_ns =
        static_cast<double>(run.duration_ns.value_or(kUnbounded)) * static_cast<double>(round.parts);
    return static_cast<double>(condition::kSteal(run.conditions).value_or(0)) > measured_ns / 100;
}

std::vector<Lead> leads_of(const Round& upper, const Round& lower) {
    const Histogram high = with_missed(upper.series);
    const Histogram low = with_missed(lower.series);
    const bool has_body = std::min(high.count(), low.count()) >= kFewestSamples;
    // Many CPUs meet the same bursts, so together they do not make a long run.
    const std::uint64_t fewest = kFewestBeyondPercentile * std::max<std::uint64_t>(upper.parts / 8, 1);
    std::vector<Lead> leads;
    for (const auto& [name, quantile] : kReportedQuantiles) {
        // A single stall passes over enough alarms to carry a tail percentile off, so there only wake-ups count.
        const bool in_tail = !leads.empty();
        const auto percentile = in_tail ? &Series::percentile : &Series::percentile_with_missed;
        const std::uint64_t count =
            in_tail ? std::min(upper.series.count(), lower.series.count()) : std::min(high.count(), low.count());
        leads.push_back({name, least_factor((upper.series.*percentile)(quantile), (lower.series.*percentile)(quantile)),
                         kTenfold, beyond(quantile, count) >= fewest && !was_robbed(upper)});
    }
    if (has_body && separation(high, low) >= kLeastSeparation) {
        leads.front().needed = kLeastMedianFactor;
        leads.front().supported = true;
    }
    if (upper.watched_ns && lower.watched_ns) {
        leads.push_back(lead_in_time_lost(upper, lower));
    }
    return leads;
}

/// Of one run of each side.
std::vector<Change> gaps_in(const Matchup& matchup, std::size_t turn) {
    std::vector<std::vector<Lead>> rises;
    std::vector<std::vector<Lead>> falls;
    for (const Contest& contest : matchup.contests) {
        const Round& before = contest.baseline[turn % contest.baseline.size()];
        const Round& after = contest.candidate[turn % contest.candidate.size()];
        rises.push_back(leads_of(after, before));
        falls.push_back(leads_of(before, after));
    }
    std::vector<Change> changes;
    for (std::size_t index = 0; index < rises.size(); ++index) {
        // Among many CPUs one stands out by chance. The largest move the other way shows by how much.
        const auto stands_out = [&](const Lead& lead, const std::vector<std::vector<Lead>>& opposite, std::size_t at) {
            double chance = 1;
            for (std::size_t other = 1; index > 0 && other < opposite.size(); ++other) {
                chance = std::max(chance, at < opposite[other].size() ? opposite[other][at].factor : 1);
            }
            return lead.supported && lead.factor >= lead.needed * chance;
        };
        for (std::size_t at = 0; at < rises[index].size(); ++at) {
            const Lead& rise = rises[index][at];
            const bool are_gaps = rises[index].size() > kReportedQuantiles.size() && at < kReportedQuantiles.size();
            const bool fell = !are_gaps && stands_out(falls[index][at], rises, at);
            changes.push_back({std::string(rise.figure), &matchup.contests[index],
                               stands_out(rise, falls, at) ? Finding::kWorse
                               : fell                      ? Finding::kBetter
                               : rise.supported            ? Finding::kWithinNoise
                                                           : Finding::kTooFewSamples,
                               rise.factor});
        }
    }
    return changes;
}

std::string sign_of_a_worse_tail(const Contest& contest, bool is_one_of_several) {
    const Series before = sum_of(contest.baseline);
    const Series after = sum_of(contest.candidate);
    const auto missed_share = [](const Series& series) {
        return static_cast<double>(series.missed) / static_cast<double>(series.count() + series.missed);
    };
    if (least_factor(latest_of(after), latest_of(before)) >= kTenfold) {
        return "the maximum rose tenfold";
    }
    const auto is_unbounded = [](const Series& series) {
        return maximum_of(series).value_or(Interval{}).high_ns == kUnbounded;
    };
    if (is_unbounded(after) && !is_unbounded(before)) {
        return "its overflows have no upper bound";
    }
    if (contest.baseline.front().watched_ns) {
        return "";
    }
    if (!is_one_of_several && missed_share(after) > 1.1 * missed_share(before)) {
        return fmt::format("more {} were missed", contest.things());
    }
    for (const auto& [name, quantile] : kReportedQuantiles) {
        const auto percentile = is_one_of_several ? &Series::percentile : &Series::percentile_with_missed;
        const auto was = (before.*percentile)(quantile);
        const auto is = (after.*percentile)(quantile);
        const std::uint64_t behind_it = beyond(quantile, after.count() + after.missed);
        if (was && is && behind_it >= 3 &&
            is->high_ns / (behind_it >= 10 ? 2 : 5) > std::max(was->low_ns, kMicrosecond)) {
            return fmt::format("{} may have doubled", name);
        }
    }
    return "";
}

}  // namespace

double least_factor(const std::optional<Interval>& upper, const std::optional<Interval>& lower) {
    const auto floored = [](std::int64_t ns) { return static_cast<double>(std::max<std::int64_t>(ns, 100)); };
    return upper && lower ? floored(upper->low_ns) / floored(lower->high_ns) : 0;
}

Evidence evidence_of_gaps(const Matchup& matchup) {
    Evidence evidence{gaps_in(matchup, 0)};
    for (std::size_t turn = 1; turn < std::max(matchup.baseline_rounds, matchup.candidate_rounds); ++turn) {
        const std::vector<Change> again = gaps_in(matchup, turn);
        for (std::size_t i = 0; i < evidence.changes.size(); ++i) {
            Change& change = evidence.changes[i];
            const bool holds = again.size() == evidence.changes.size() && again[i].finding == change.finding;
            change.finding = holds ? change.finding : Finding::kWithinNoise;
        }
    }
    for (const Contest& contest : matchup.contests) {
        const bool is_one_of_several = &contest != matchup.contests.data();
        if (const std::string sign = sign_of_a_worse_tail(contest, is_one_of_several); !sign.empty()) {
            evidence.against_better = is_one_of_several ? fmt::format("{} on {}", sign, contest.place()) : sign;
            break;
        }
    }
    return evidence;
}

}  // namespace bc635
