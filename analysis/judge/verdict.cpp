#include "analysis/judge/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "libbc635/base/text.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635 {
namespace {

bool is_tail_share(const Change& change) {
    return change.figure.starts_with("over ");
}

/// Where this finding is strongest: all CPUs together if they have it, and else one of them.
const Contest* strongest(const std::vector<Change>& changes, Finding finding) {
    const Change* best = nullptr;
    for (const Change& change : changes) {
        const bool goes_further = best != nullptr && best->contest != changes.front().contest &&
                                  (change.factor > best->factor) == (finding == Finding::kWorse);
        best = change.finding == finding && (best == nullptr || goes_further) ? &change : best;
    }
    return best != nullptr ? best->contest : nullptr;
}

/// "p50, p99", "p99 on CPU 3", or nothing.
std::string figures_with(const std::vector<Change>& changes, Finding finding) {
    const Contest* where = strongest(changes, finding);
    std::vector<std::string> names;
    for (const Change& change : changes) {
        if (change.contest == where && change.finding == finding) {
            names.push_back(is_tail_share(change) ? "the share " + change.figure : change.figure);
        }
    }
    const bool is_one_of_several = where != nullptr && where != changes.front().contest;
    return join(names, ", ") + (is_one_of_several ? " on " + where->place() : "");
}

/// A proven rise counts before a larger one that may be chance.
const Contest* worst_cpu_of(const std::vector<Change>& changes) {
    const auto gravity = [&](const Change& change) {
        return std::tuple(change.contest != changes.front().contest, change.finding == Finding::kWorse, change.factor);
    };
    const auto worst = std::ranges::max_element(changes, {}, gravity);
    return worst == changes.end() || worst->contest == changes.front().contest ? nullptr : worst->contest;
}

bool lost_too_many(const std::vector<Round>& rounds) {
    const Series sum = sum_of(rounds);
    return sum.is_counted() && lost_alarms(sum) > (sum.count() + sum.missed) / 100;
}

std::string why_undecided(const Matchup& matchup, const std::vector<Change>& changes) {
    if (has_summary(matchup.contests.front())) {
        return "a summary has no percentiles; --max-regression can judge its mean and maximum";
    }
    if (matchup.is_one_run_a_side()) {
        return "one run a side, and identical runs can differ as much";
    }
    if (!matchup.has_enough_rounds()) {
        return fmt::format("{} and {} rounds are too few; it takes {} that alternate, or {} a side that do not",
                           matchup.baseline_rounds, matchup.candidate_rounds, fewest_rounds(true),
                           fewest_rounds(false));
    }
    if (const std::string names = figures_with(changes, Finding::kNotJudged); !names.empty()) {
        return "one side's rounds are longer, which may explain " + names;
    }
    const std::string names = figures_with(changes, Finding::kBucketsTooWide);
    return names.empty() ? "the rounds vary too much to tell" : "the buckets are too wide to tell at " + names;
}

std::pair<Verdict, std::string> decide(const Matchup& matchup, const Evidence& evidence) {
    const auto is_misdated = [](const Round& round) { return has_wrong_due_times(round.run->result, round.series); };
    if (const Contest& all = matchup.contests.front();
        std::ranges::any_of(all.baseline, is_misdated) || std::ranges::any_of(all.candidate, is_misdated)) {
        return {Verdict::kInconclusive, "most wake-ups came before they were due"};
    }
    const std::string worse = figures_with(evidence.changes, Finding::kWorse);
    const std::string better = figures_with(evidence.changes, Finding::kBetter);
    if (!worse.empty()) {
        return better.empty() ? std::pair(Verdict::kWorse, "higher at " + worse)
                              : std::pair(Verdict::kMixed, fmt::format("lower at {}, but higher at {}", better, worse));
    }
    if (!matchup.holes.empty()) {
        return {Verdict::kInconclusive, matchup.holes.front().reason};
    }
    if (std::ranges::all_of(matchup.contests, identical)) {
        return {Verdict::kSame, "the samples are identical"};
    }
    if (lost_too_many(matchup.contests.front().baseline) || lost_too_many(matchup.contests.front().candidate)) {
        return {Verdict::kInconclusive,
                fmt::format("over 1% of the {} were lost, with unknown latency", matchup.contests.front().things())};
    }
    if (!better.empty()) {
        return evidence.against_better.empty()
                   ? std::pair(Verdict::kBetter, "lower at " + better)
                   : std::pair(Verdict::kInconclusive,
                               fmt::format("lower at {}, but {}", better, evidence.against_better));
    }
    if (evidence.same) {
        return {Verdict::kSame, "no change that matters at " + figures_with(evidence.changes, Finding::kSame)};
    }
    const std::string sign = evidence.against_better.empty() ? "" : "; " + evidence.against_better;
    return {Verdict::kInconclusive, why_undecided(matchup, evidence.changes) + sign};
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    constexpr std::array kNames{"better", "worse", "same", "mixed", "inconclusive"};
    return kNames.at(static_cast<std::size_t>(verdict));
}

std::string_view name_of(Finding finding) {
    constexpr std::array kNames{"better",           "worse",        "same",      "too few samples",
                                "buckets too wide", "within noise", "not judged"};
    return kNames.at(static_cast<std::size_t>(finding));
}

Judgement judge(const Matchup& matchup) {
    if (matchup.contests.empty()) {
        return {.reason = matchup.holes.front().reason};
    }
    Evidence evidence = matchup.has_enough_rounds() ? evidence_of_rounds(matchup) : evidence_of_gaps(matchup);
    const Contest& all = matchup.contests.front();
    if (length_ratio(all) < 0.1 && all.candidate.front().series.count() < 1000) {
        evidence.against_better = "the candidate is too short to show the baseline's tail";
    }
    auto [verdict, reason] = decide(matchup, evidence);
    if ((verdict == Verdict::kBetter || verdict == Verdict::kSame) &&
        least_factor(latest_of(sum_of(all.candidate)), latest_of(sum_of(all.baseline))) > 2) {
        reason += "; the maximum more than doubled, which may be chance";
    }
    for (Change& change : evidence.changes) {
        if (change.figure.starts_with('p') && change.finding > Finding::kSame && has_summary(*change.contest)) {
            change.finding = Finding::kNotJudged;
        }
        change.finding = verdict == Verdict::kSame && identical(*change.contest) ? Finding::kSame : change.finding;
    }
    const Contest* worst_cpu = worst_cpu_of(evidence.changes);
    return {verdict, std::move(reason), std::move(evidence.changes), worst_cpu};
}

std::vector<Shift> shifts_in(const Contest* contest, const Judgement& judgement) {
    const Series before = contest != nullptr ? sum_of(contest->baseline) : Series{};
    const Series after = contest != nullptr ? sum_of(contest->candidate) : Series{};
    std::vector<Shift> shifts;
    for (const auto& [name, quantile] : kReportedQuantiles) {
        shifts.push_back({name, before.percentile_with_missed(quantile), after.percentile_with_missed(quantile)});
        for (const Change& change : judgement.changes) {
            if (change.contest == contest && change.figure == name) {
                shifts.back().finding = change.finding;
            }
        }
    }
    return shifts;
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
