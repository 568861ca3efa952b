#include "analysis/judge/matchup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "analysis/judge/rank_tests.hpp"
#include "libbc635/base/lists.hpp"

namespace bc635 {
namespace {

using CpuSet = std::set<std::optional<int>>;

CpuSet cpus_in(const Pool& pool) {
    CpuSet cpus;
    for (const Series* part : pool.parts) {
        cpus.insert(part->cpu);
    }
    return cpus;
}

/// Their numbers; none unless each part has one.
std::set<int> threads_in(const Pool& pool) {
    std::set<int> threads;
    for (const Series* part : pool.parts) {
        if (!part->thread) {
            return {};
        }
        threads.insert(part->thread->number);
    }
    return threads;
}

/// One side of a matchup, from which rounds are cut.
struct Team {
    std::string_view role;
    const NamedResult& side;
    const Pool& pool;
    bool counts_missed;
    std::set<int> threads = threads_in(pool);

    bool has_thread_of(const Series& part) const {
        return threads.empty() || !part.thread || threads.contains(part.thread->number);
    }

    /// Only that thread, on the CPU that it had.
    std::vector<Round> rounds_of_thread(int number) const {
        const auto part = std::ranges::find(pool.parts, number, [](const Series* one) { return one->thread->number; });
        return Team{role, side, pool, counts_missed, {number}}.rounds_on({(*part)->cpu});
    }

    std::vector<Round> rounds_on(const CpuSet& cpus) const {
        std::vector<Round> rounds;
        for (const NamedResult& run : side.rounds()) {
            Round& round = rounds.emplace_back(Round{&run, {.name = pool.all.name, .stage = pool.all.stage}});
            round.series.cpu = cpus.size() == 1 ? *cpus.begin() : std::nullopt;
            for (const Series& part : run.result.series) {
                if (cpus.contains(part.cpu) && has_thread_of(part) && part.name == pool.all.name &&
                    part.stage == pool.all.stage) {
                    round.series.merge(part);
                    ++round.parts;
                    if (const auto watched_ns = time_watched_ns(run.result, part)) {
                        round.watched_ns = round.watched_ns.value_or(0) + *watched_ns;
                    }
                }
            }
            if (!counts_missed) {
                round.series.missed = round.series.unarmed = round.series.overruns = 0;
                round.series.missed_histogram = {};
            }
        }
        return rounds;
    }

    /// Notes it if a round has no samples. One that has only missed alarms can still prove to be worse.
    bool can_be_judged(const std::vector<Round>& rounds, std::vector<Hole>& holes) const {
        const auto is_empty = [](const Round& round) { return !round.series.has_samples() && !round.watched_ns; };
        if (const auto empty = std::ranges::count_if(rounds, is_empty); empty > 0) {
            const std::optional<int> cpu = rounds.front().series.cpu;
            holes.push_back({cpu, fmt::format("the {} has no samples{}{}", role,
                                              cpu ? fmt::format(" on CPU {}", *cpu) : " in this series",
                                              rounds.size() > 1 ? fmt::format(" in {} of its rounds", empty) : "")});
        }
        return std::ranges::none_of(
            rounds, [&](const Round& round) { return is_empty(round) && round.series.missed_histogram.count() == 0; });
    }
};

bool has_round_with(const Contest& contest, bool (*holds)(const Round&)) {
    return std::ranges::any_of(contest.baseline, holds) || std::ranges::any_of(contest.candidate, holds);
}

bool counts_missed(const NamedResult& side) {
    return std::ranges::all_of(side.rounds(), knows_missed, &NamedResult::result);
}

}  // namespace

std::string Contest::place() const {
    return thread ? fmt::format("T{}", *thread) : fmt::format("CPU {}", cpu.value());
}

bool Matchup::has_enough_rounds() const {
    return std::min(baseline_rounds, candidate_rounds) >= fewest_rounds(paired);
}

Matchup match(const NamedResult& baseline, const Pool& before, const NamedResult& candidate, const Pool& after) {
    Matchup matchup{.baseline_rounds = baseline.rounds().size(),
                    .candidate_rounds = candidate.rounds().size(),
                    .paired = alternate(baseline, candidate),
                    .counts_missed = counts_missed(baseline) && counts_missed(candidate)};
    const Team first{"baseline", baseline, before, matchup.counts_missed};
    const Team second{"candidate", candidate, after, matchup.counts_missed};
    const auto admit = [&](Contest contest) {
        const bool has_candidate = second.can_be_judged(contest.candidate, matchup.holes);
        const bool has_both = first.can_be_judged(contest.baseline, matchup.holes) && has_candidate;
        if (has_both) {
            matchup.contests.push_back(std::move(contest));
        }
        return has_both;
    };
    const auto enter = [&](const CpuSet& own, const CpuSet& others) {
        return admit({own.size() == 1 && own == others ? *own.begin() : std::nullopt, first.rounds_on(own),
                      second.rounds_on(others)});
    };
    const CpuSet own = cpus_in(before);
    const CpuSet others = cpus_in(after);
    if (first.threads == second.threads && first.threads.size() > std::min(own.size(), others.size()) &&
        first.threads.size() > 1) {
        // In a pool, the lowest thread's tail would hide a rise of the top one.
        if (enter(own, others)) {
            for (const int number : first.threads) {
                Contest contest{{}, first.rounds_of_thread(number), second.rounds_of_thread(number), number};
                const std::optional<int> cpu = contest.baseline.front().series.cpu;
                contest.cpu = cpu == contest.candidate.front().series.cpu ? cpu : std::nullopt;
                admit(std::move(contest));
            }
        }
        return matchup;
    }
    if (std::ranges::none_of(own, [&](std::optional<int> cpu) { return cpu && others.contains(cpu); })) {
        // Pooling must not hide a CPU that was to be measured and gave nothing.
        for (const std::optional<int> cpu : others.size() > 1 ? others : CpuSet{}) {
            second.can_be_judged(second.rounds_on({cpu}), matchup.holes);
        }
        enter(own, others);
        return matchup;
    }
    CpuSet shared;
    for (const std::optional<int> cpu : own) {
        if (enter({cpu}, {cpu})) {
            shared.insert(cpu);
        }
    }
    if (shared.size() > 1) {
        matchup.contests.insert(matchup.contests.begin(), {{}, first.rounds_on(shared), second.rounds_on(shared)});
    }
    return matchup;
}

std::vector<Round> rounds_of(const NamedResult& side, const Pool& pool) {
    return Team{"", side, pool, true}.rounds_on(cpus_in(pool));
}

Series sum_of(const std::vector<Round>& rounds) {
    Series sum = rounds.front().series;
    for (const Round& round : std::span(rounds).subspan(1)) {
        sum.merge(round.series);
    }
    return sum;
}

bool has_summary(const Contest& contest) {
    return has_round_with(contest,
                          [](const Round& round) { return round.series.detail != Series::Detail::kHistogram; });
}

double length_ratio(const Contest& contest) {
    if (has_round_with(contest, [](const Round& round) { return !round.series.is_counted(); })) {
        const auto duration = [](const Round& round) {
            return static_cast<double>(round.run->result.duration_ns.value_or(0));
        };
        const double before = median_of(mapped(contest.baseline, duration));
        const double after = median_of(mapped(contest.candidate, duration));
        return before > 0 && after > 0 ? after / before : 1;
    }
    const auto length = [](const std::vector<Round>& rounds) {
        return median_of(mapped(rounds, [](const Round& round) {
            const auto alarms = static_cast<double>(round.series.count() + round.series.missed);
            return round.watched_ns.value_or(alarms) / static_cast<double>(round.parts);
        }));
    };
    return length(contest.candidate) / length(contest.baseline);
}

bool identical(const Contest& contest) {
    // Summaries can agree where their samples do not.
    return !has_summary(contest) &&
           std::ranges::equal(contest.baseline, contest.candidate, [](const Round& one, const Round& other) {
               const auto facts = [](const Round& round) {
                   const Series& series = round.series;
                   return std::tie(series.histogram, series.missed_histogram, series.missed, series.max_ns,
                                   round.watched_ns);
               };
               return facts(one) == facts(other);
           });
}

std::optional<double> time_watched_ns(const Result& result, const Series& series) {
    const Value* figures = &result.figures;
    if (const Value& cpus = result.figures["cpus"]; series.cpu && cpus.is_array()) {
        for (const Value& row : cpus.items()) {
            figures = row["cpu"] == Value(series.cpu) ? &row : figures;
        }
    }
    const Value& observed = (*figures)["observed_ns"];
    const bool watched = series.stage == "gap" && observed.is_number() && observed.as_number() > 0;
    return watched ? std::optional(observed.as_number()) : std::nullopt;
}

}  // namespace bc635
