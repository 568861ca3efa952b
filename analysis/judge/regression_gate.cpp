#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/judge/gate_entry.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

Interval allowed_above(const Interval& before, const GateLimit& limit, const Series& baseline,
                       const Series& candidate) {
    if (limit.figure == GateLimit::Figure::kMissed && limit.is_share) {
        const std::int64_t due = alarms_due(candidate);
        const __int128_t at_same_rate = static_cast<__int128_t>(before.low_ns) * due / alarms_due(baseline);
        const std::int64_t most =
            static_cast<std::int64_t>(std::min<__int128_t>(at_same_rate, due)) + limit.allowance(due);
        return {most, most};
    }
    const auto raise = [&](std::int64_t ns) { return ns > kLargestValueNs ? ns : ns + limit.allowance(std::abs(ns)); };
    return {raise(before.low_ns), raise(before.high_ns)};
}

KnownFigure figure_of_round(const Round& round, const GateLimit& limit, const Matchup& matchup) {
    return limit.figure == GateLimit::Figure::kMissed && !matchup.counts_missed
               ? KnownFigure{std::nullopt,
                             fmt::format("a file does not count missed {}", counted_things(round.run->result))}
               : figure_in(round.run->result, round.series, limit);
}

/// One run against another, by their figures alone.
GateEntry check_rise(const GateLimit& limit, const Round& baseline, const Round& candidate, const Matchup& matchup) {
    const KnownFigure before = figure_of_round(baseline, limit, matchup);
    const KnownFigure after = figure_of_round(candidate, limit, matchup);
    const auto allowed = before.range
                             ? std::optional(allowed_above(*before.range, limit, baseline.series, candidate.series))
                             : std::nullopt;
    GateEntry entry = hold_against(*candidate.run, candidate.series, after, allowed);
    entry.baseline = before.range;
    if (entry.outcome == GateOutcome::kUnproven && after.range &&
        (!before.range || before.range->high_ns == kUnbounded)) {
        entry.reason = "in the baseline, " + before.doubt;
    }
    return entry;
}

/// The runs of one contest, each held against one of the other side.
class Rises {
public:
    Rises(const GateLimit& limit, const Contest& contest, const Matchup& matchup) : contest_(contest) {
        for (std::size_t i = 0; i < std::max(contest.baseline.size(), contest.candidate.size()); ++i) {
            runs_.push_back(check_rise(limit, contest.baseline[i % contest.baseline.size()],
                                       contest.candidate[i % contest.candidate.size()], matchup));
        }
        for (const Round& round : contest.baseline) {
            if (const KnownFigure figure = figure_of_round(round, limit, matchup);
                figure.range && figure.range->high_ns == kUnbounded) {
                why_unbounded_ = "in the baseline, " + figure.doubt;
            }
        }
    }

    /// The first run whose figure is unknown on either side.
    const GateEntry* unknown() const {
        const auto found = std::ranges::find_if(runs_, [](const GateEntry& run) { return !run.value || !run.allowed; });
        return found == runs_.end() ? nullptr : &*found;
    }
    /// Whether the candidate's worst round is within what the baseline's worst allows.
    bool worst_holds() const {
        const TwoSamples both = against_allowed(false);
        return std::ranges::max(both.candidate) <= std::ranges::max(both.baseline);
    }
    /// For a rise that the spread of the days may explain. One day without a bound makes that spread endless.
    std::string why_spread_explains() const {
        return why_unbounded_.value_or("a drift from day to day may explain the rise");
    }
    bool all_fail() const {
        return std::ranges::count(runs_, GateOutcome::kFail, &GateEntry::outcome) == std::ssize(runs_);
    }

    /// The logarithms of what is allowed and of what was measured, at the edges that most favour or oppose a pass.
    TwoSamples against_allowed(bool at_best) const {
        const auto logarithm = [](std::int64_t value) { return std::log1p(std::max(static_cast<double>(value), 0.0)); };
        return samples(
            [&](const GateEntry& run) { return logarithm(at_best ? run.allowed->high_ns : run.allowed->low_ns); },
            [&](const GateEntry& run) { return logarithm(at_best ? run.value->low_ns : run.value->high_ns); });
    }
    TwoSamples against_baseline() const {
        return samples([](const GateEntry& run) { return static_cast<double>(run.baseline->low_ns); },
                       [](const GateEntry& run) { return static_cast<double>(run.value->low_ns); });
    }

    /// With the figures of the median rounds.
    GateEntry typical() const {
        if (const GateEntry* run = unknown()) {
            return *run;
        }
        std::vector<GateEntry> runs = runs_;
        const auto median_by = [&](std::optional<Interval> GateEntry::*figure) {
            std::ranges::sort(runs, {}, [&](const GateEntry& run) { return (run.*figure)->low_ns; });
            return runs[runs.size() / 2].*figure;
        };
        GateEntry entry = *std::ranges::max_element(runs_, {}, &GateEntry::max_ns);
        for (const auto figure : {&GateEntry::value, &GateEntry::baseline, &GateEntry::allowed}) {
            entry.*figure = median_by(figure);
        }
        return entry;
    }

private:
    TwoSamples samples(const auto& before, const auto& after) const {
        return {mapped(std::span(runs_).first(contest_.baseline.size()), before),
                mapped(std::span(runs_).first(contest_.candidate.size()), after)};
    }

    const Contest& contest_;
    std::vector<GateEntry> runs_;
    std::optional<std::string> why_unbounded_;  ///< Of a round of the baseline.
};

void set_outcome(GateEntry& entry, GateOutcome outcome, std::string why_unproven = "") {
    entry.outcome = outcome;
    entry.reason = outcome == GateOutcome::kUnproven ? std::move(why_unproven) : "";
}

/// A failure on any CPU fails the gate, so failures are tested jointly. A pass takes all of them anyway.
void decide_by_ranks(const std::vector<Rises>& contests, std::vector<GateEntry>& entries, const Matchup& matchup) {
    std::vector<TwoSamples> at_best;
    std::vector<TwoSamples> at_worst;
    std::vector<TwoSamples> rises;
    std::vector<std::size_t> known;
    for (std::size_t i = 0; i < contests.size(); ++i) {
        if (contests[i].unknown() == nullptr) {
            at_best.push_back(contests[i].against_allowed(true));
            at_worst.push_back(contests[i].against_allowed(false));
            rises.push_back(contests[i].against_baseline());
            known.push_back(i);
        }
    }
    const std::vector<RankEstimate> least = rank_tests(at_best, matchup.paired);
    const std::vector<RankEstimate> most = rank_tests(at_worst, matchup.paired);
    const std::vector<RankEstimate> plain = rank_tests(rises, matchup.paired);
    for (std::size_t i = 0; i < known.size(); ++i) {
        GateEntry& entry = entries[known[i]];
        const bool exceeds = least[i].proven() && least[i].low > 0;
        const bool drifts = exceeds && drift_may_explain(matchup.apart()[known[i]], at_best[i], least[i].shift);
        const bool holds = most[i].high <= 0 && entry.value->high_ns != kUnbounded;
        set_outcome(entry,
                    exceeds && !drifts ? GateOutcome::kFail
                    : holds            ? GateOutcome::kPass
                                       : GateOutcome::kUnproven,
                    drifts ? contests[known[i]].why_spread_explains()
                           : "the rounds prove neither a larger rise nor a smaller one");
        entry.rise = Interval{std::llround(plain[i].low), std::llround(plain[i].high)};
    }
}

std::vector<GateEntry> check_contests(const GateLimit& limit, const Comparison& comparison) {
    const Matchup& matchup = *comparison.matchup;
    std::vector<Rises> contests;
    std::vector<GateEntry> entries;
    for (const Contest& contest : matchup.apart()) {
        const Rises& rises = contests.emplace_back(limit, contest, matchup);
        GateEntry& entry = entries.emplace_back(rises.typical());
        entry.thread = contest.thread;
        if (!matchup.is_one_run_a_side() && rises.unknown() == nullptr) {
            const bool is_plain = rises.all_fail() && comparison.judgement.verdict == Verdict::kWorse;
            set_outcome(entry, is_plain ? GateOutcome::kFail : GateOutcome::kUnproven,
                        fmt::format("it takes {} rounds a side to tell", fewest_rounds(matchup.paired)));
        }
    }
    if (matchup.has_enough_rounds()) {
        decide_by_ranks(contests, entries, matchup);
    }
    for (std::size_t i = 0; i < entries.size(); ++i) {
        if (entries[i].outcome == GateOutcome::kPass && !matchup.is_one_run_a_side()) {
            // The interval bounds the typical round. Whoever limits these two means the worst as well.
            const bool is_extreme =
                limit.figure == GateLimit::Figure::kMaximum || limit.figure == GateLimit::Figure::kMissed;
            if (is_extreme && !contests[i].worst_holds()) {
                set_outcome(entries[i], GateOutcome::kUnproven, "the worst round rose by more");
            } else if (length_ratio(matchup.apart()[i]) < 1 / kLikeLength) {
                set_outcome(entries[i], GateOutcome::kUnproven,
                            "the candidate's rounds are shorter, and so meet fewer bursts");
            }
        }
        // However wide its buckets, a run is no worse than itself.
        if (entries[i].baseline && entries[i].baseline->high_ns != kUnbounded && identical(matchup.apart()[i])) {
            set_outcome(entries[i], GateOutcome::kPass);
        }
    }
    for (const Hole& hole : matchup.holes) {
        const Series& series = comparison.candidate.series;
        entries.push_back({.name = series.name, .stage = series.stage, .cpu = hole.cpu, .reason = hole.reason});
    }
    return entries;
}

}  // namespace

Gate check_regressions(const std::vector<Comparison>& comparisons, const GateRules& rules) {
    Gate gate;
    for (const GateLimit& limit : rules.limits) {
        std::vector<GateEntry> entries;
        for (const Comparison& comparison : comparisons) {
            gate.of_single_runs |= comparison.matchup->is_one_run_a_side();
            for (GateEntry& entry : check_contests(limit, comparison)) {
                entry.run = comparison.candidate.run->name;
                if (comparison.judgement.unlike) {
                    set_outcome(entry, GateOutcome::kUnproven, comparison.judgement.reason);
                }
                require_complete(entry, *comparison.candidate.run, rules);
                require_complete(entry, *comparison.baseline.run, rules);
                entries.push_back(std::move(entry));
            }
        }
        gate.limits.push_back(rank_entries(limit, std::move(entries)));
    }
    return gate;
}

}  // namespace bc635
