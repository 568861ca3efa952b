#include "analysis/judge/comparison.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "analysis/judge/selection.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

/// The series of one result that take part.
struct Entrant {
    const NamedResult* run;
    std::vector<Series> series;
    std::vector<Pool> pools = pool_cpus(series);
};

std::vector<Entrant> entrants_of(const std::vector<NamedResult>& runs, const std::vector<std::string>& selectors) {
    const std::size_t count = std::max(runs.size(), selectors.size());
    if (runs.empty() || count < 2) {
        throw bad_input("give two results, or one and two of its series, as in --series irq --series user");
    }
    check_selector_count(selectors.size(), runs.size());
    std::vector<Entrant> entrants;
    for (std::size_t i = 0; i < count; ++i) {
        const NamedResult& run = runs[i % runs.size()];
        const auto chosen = selectors.empty() ? selectors : std::vector{selectors[i % selectors.size()]};
        entrants.push_back({&run, with_context(quote(run.name), [&] { return select_series(run.result, chosen); })});
    }
    return entrants;
}

/// Larger for the stages that an alarm reaches later.
std::ptrdiff_t stage_order(const Pool& pool) {
    constexpr std::array<std::string_view, 4> kLatestFirst{"user", "poll", "thread", "irq"};
    return kLatestFirst.end() - std::ranges::find(kLatestFirst, pool.all.stage);
}

/// The twin among the others, or else their latest stage of that name.
const Pool* partner_of(const Pool& pool, const std::vector<Pool>& others, bool any_name) {
    const Pool* latest = nullptr;
    for (const Pool& other : others) {
        if (!any_name && other.all.name != pool.all.name) {
            continue;
        }
        if (other.all.stage == pool.all.stage) {
            return &other;
        }
        if (latest == nullptr || stage_order(other) > stage_order(*latest)) {
            latest = &other;
        }
    }
    return latest;
}

using SeriesPair = std::pair<const Pool*, const Pool*>;

/// Twins come first, and then the later stages, since those pairs are the most alike.
std::vector<SeriesPair> pair_up(const Entrant& baseline, const Entrant& candidate, bool any_name) {
    std::vector<SeriesPair> pairs;
    const auto add = [&](const SeriesPair& pair) {
        if (pair.first != nullptr && pair.second != nullptr && std::ranges::find(pairs, pair) == pairs.end()) {
            pairs.push_back(pair);
        }
    };
    for (const Pool& pool : baseline.pools) {
        add({&pool, partner_of(pool, candidate.pools, any_name)});
    }
    for (const Pool& pool : candidate.pools) {
        add({partner_of(pool, baseline.pools, any_name), &pool});
    }
    std::ranges::stable_sort(pairs, {}, [](const SeriesPair& pair) {
        const bool twins = pair.first->all.stage == pair.second->all.stage;
        return twins ? std::numeric_limits<std::ptrdiff_t>::min()
                     : -stage_order(*pair.first) - stage_order(*pair.second);
    });
    return pairs;
}

std::vector<ConditionDifference> differences_between(const Side& baseline, const Side& candidate) {
    std::vector<ConditionDifference> differences = differing_conditions(baseline.run->result, candidate.run->result);
    const std::string& before = baseline.series.stage;
    const std::string& after = candidate.series.stage;
    if (before != after && before != "unknown" && after != "unknown") {
        differences.push_back({"stage", before, after});
    }
    return differences;
}

/// The most that share a CPU, and so queue behind each other. Null if the result does not say where they ran.
Value threads_on_one_cpu(const Result& result) {
    std::map<std::tuple<std::string_view, std::string_view, std::optional<int>>, int> threads;
    int most = 0;
    for (const Series& series : result.series) {
        if (series.cpu || series.thread) {
            most = std::max(most, ++threads[{series.name, series.stage, series.cpu}]);
        }
    }
    return most > 0 ? Value(most) : Value();
}

/// Takes back the verdict if not all rounds measured the same thing.
void require_like_for_like(Comparison& comparison) {
    const auto varies = [&](const auto& fact) {
        Value known;
        for (const NamedResult* side : {comparison.baseline.run, comparison.candidate.run}) {
            for (const NamedResult& round : side->rounds()) {
                const Value value = fact(round.result);
                if (!value.is_null() && !known.is_null() && value != known) {
                    return true;
                }
                known = value.is_null() ? known : value;
            }
        }
        return false;
    };
    std::vector<std::string> unlike;
    // Threads that differ in period are alike only where each CPU has kept its own.
    const auto periods = [](const Result& round) {
        const Value& each = round.conditions["periods_ns"];
        const auto cpus = mapped<Value>(round.series, [](const Series& series) { return series.cpu; });
        return each.is_null() ? Value(condition::kPeriod(round.conditions)) : Value(Value::Array{each, Value(cpus)});
    };
    const auto& before = comparison.baseline.series.thread;
    const auto& after = comparison.candidate.series.thread;
    if (varies(periods) || (before && after && before->period_ns != after->period_ns)) {
        unlike.emplace_back("period");
    }
    if (varies(threads_on_one_cpu)) {
        unlike.emplace_back("threads on one CPU");
    }
    if (varies([](const Result& round) { return round.simulated; })) {
        unlike.emplace_back("being simulated");
    }
    if (std::ranges::count(comparison.differences, "stage", &ConditionDifference::name) > 0) {
        unlike.emplace_back("stage");
    }
    if (!unlike.empty()) {
        comparison.judgement.unlike = true;
        comparison.judgement.verdict = Verdict::kInconclusive;
        comparison.judgement.reason =
            fmt::format("the runs differ in {}; --force gives a verdict anyway", join(unlike, " and "));
    }
}

Comparison compare_pools(const NamedResult& baseline, const Pool& before, const NamedResult& candidate,
                         const Pool& after, bool force) {
    Comparison comparison{.baseline = {&baseline, before.all},
                          .candidate = {&candidate, after.all},
                          .matchup = std::make_unique<Matchup>(match(baseline, before, candidate, after))};
    comparison.judgement = judge(*comparison.matchup);
    comparison.differences = differences_between(comparison.baseline, comparison.candidate);
    if (!force) {
        require_like_for_like(comparison);
    }
    if (comparison.judgement.verdict == Verdict::kInconclusive) {
        comparison.next_step = next_step(comparison);
    }
    return comparison;
}

}  // namespace

std::vector<Comparison> compare(const std::vector<NamedResult>& runs, const CompareOptions& options) {
    const std::vector<Entrant> entrants = entrants_of(runs, options.series);
    const Entrant& baseline = entrants.front();
    std::vector<Comparison> comparisons;
    for (const Entrant& candidate : std::span(entrants).subspan(1)) {
        std::vector<SeriesPair> pairs = pair_up(baseline, candidate, false);
        if (pairs.empty() && options.series.size() > 1) {
            pairs = pair_up(baseline, candidate, true);
        }
        if (pairs.empty()) {
            throw bad_input("no series pair up: {} has {}, and {} has {}; pick one of each with --series A --series B",
                            quote(baseline.run->name), list_series(baseline.series), quote(candidate.run->name),
                            list_series(candidate.series));
        }
        for (const auto& [before, after] : pairs) {
            comparisons.push_back(compare_pools(*baseline.run, *before, *candidate.run, *after, options.force));
        }
        for (const Pool& pool : baseline.pools) {
            if (std::ranges::count(pairs, &pool, &SeriesPair::first) == 0) {
                const Pool lacking{{.name = pool.all.name, .stage = pool.all.stage}};
                comparisons.push_back(compare_pools(*baseline.run, pool, *candidate.run, lacking, options.force));
            }
        }
    }
    return comparisons;
}

}  // namespace bc635
