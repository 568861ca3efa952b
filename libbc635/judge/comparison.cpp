#include "libbc635/judge/comparison.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/judge/noise.hpp"
#include "libbc635/judge/selection.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

/// The series of one result that take part, with their CPUs pooled.
struct Entrant {
    const NamedResult* run;
    std::vector<Series> series;
};

Entrant enter(const NamedResult& run, const std::string* selector) {
    try {
        const std::vector<Series> picked =
            selector != nullptr ? select_series(run.result, *selector) : run.result.series;
        Entrant entrant{&run};
        for (Pool& pool : pool_cpus(picked)) {
            entrant.series.push_back(std::move(pool.all));
        }
        return entrant;
    } catch (const Error& error) {
        throw in_context(quote(run.name), error);
    }
}

std::vector<Entrant> entrants_of(const std::vector<NamedResult>& runs, const std::vector<std::string>& selectors) {
    const std::size_t count = std::max(runs.size(), selectors.size());
    if (runs.empty() || count < 2) {
        throw bad_input("give two results, or one and two of its series, as in --series irq --series user");
    }
    if (runs.size() > 1 && selectors.size() > 1 && runs.size() != selectors.size()) {
        throw bad_input("{} series for {} results; give --series once, or once for each result", selectors.size(),
                        runs.size());
    }
    std::vector<Entrant> entrants;
    for (std::size_t i = 0; i < count; ++i) {
        entrants.push_back(
            enter(runs[i % runs.size()], selectors.empty() ? nullptr : &selectors[i % selectors.size()]));
    }
    return entrants;
}

/// Larger for the stages that an alarm reaches later.
std::ptrdiff_t stage_order(const Series& series) {
    constexpr std::array<std::string_view, 4> kLatestFirst{"user", "poll", "thread", "irq"};
    return kLatestFirst.end() - std::ranges::find(kLatestFirst, series.stage);
}

/// The twin among the others, or else their latest stage of that name.
const Series* partner_of(const Series& series, const std::vector<Series>& others, bool any_name) {
    const Series* latest = nullptr;
    for (const Series& other : others) {
        if (!any_name && other.name != series.name) {
            continue;
        }
        if (other.stage == series.stage) {
            return &other;
        }
        if (latest == nullptr || stage_order(other) > stage_order(*latest)) {
            latest = &other;
        }
    }
    return latest;
}

using SeriesPair = std::pair<const Series*, const Series*>;

/// Twins come first, and then the later stages, since those pairs are the most alike.
std::vector<SeriesPair> pair_up(const Entrant& baseline, const Entrant& candidate, bool any_name) {
    std::vector<SeriesPair> pairs;
    const auto add = [&](const SeriesPair& pair) {
        if (pair.first != nullptr && pair.second != nullptr && std::ranges::find(pairs, pair) == pairs.end()) {
            pairs.push_back(pair);
        }
    };
    for (const Series& series : baseline.series) {
        add({&series, partner_of(series, candidate.series, any_name)});
    }
    for (const Series& series : candidate.series) {
        add({partner_of(series, baseline.series, any_name), &series});
    }
    std::ranges::stable_sort(pairs, {}, [](const SeriesPair& pair) {
        const bool twins = pair.first->stage == pair.second->stage;
        return twins ? std::numeric_limits<std::ptrdiff_t>::min()
                     : -stage_order(*pair.first) - stage_order(*pair.second);
    });
    return pairs;
}

/// Everything about a side that is a condition, known or not.
std::map<std::string, Value> conditions_of(const Side& side) {
    const Result& result = side.run->result;
    const Value::Object flat = flatten(result.conditions);
    std::map<std::string, Value> conditions(flat.begin(), flat.end());
    conditions["source"] = result.source.empty() || result.source == "import" ? Value() : Value(result.source);
    conditions["simulated"] = result.simulated;
    conditions["stage"] = side.series.stage == "unknown" ? Value() : Value(side.series.stage);
    return conditions;
}

std::vector<Difference> differences_between(const Side& baseline, const Side& candidate) {
    // An import leaves most conditions unknown, and listing them all would bury those that are known to differ.
    const bool only_known = baseline.run->result.source == "import" || candidate.run->result.source == "import";
    std::map<std::string, Value> before = conditions_of(baseline);
    std::map<std::string, Value> after = conditions_of(candidate);
    for (const auto& condition : after) {
        before.try_emplace(condition.first);
    }
    std::vector<Difference> differences;
    for (const auto& [name, value] : before) {
        const Value& other = after[name];
        if (value != other && !(only_known && (value.is_null() || other.is_null()))) {
            differences.push_back({name, value, other});
        }
    }
    return differences;
}

/// Takes back the verdict if the two sides measured different things.
void require_like_for_like(Comparison& comparison) {
    std::vector<std::string> unlike;
    for (const auto& [name, before, after] : comparison.differences) {
        if ((name == "period_ns" || name == "stage" || name == "simulated") && !before.is_null() && !after.is_null()) {
            unlike.push_back(name == "period_ns" ? "period" : name == "simulated" ? "being simulated" : name);
        }
    }
    if (!unlike.empty()) {
        comparison.judgement.unlike = true;
        comparison.judgement.verdict = Verdict::kInconclusive;
        comparison.judgement.reason =
            fmt::format("the sides differ in {}; --force gives a verdict anyway", join(unlike, " and "));
    }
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
            Comparison comparison{.baseline = {baseline.run, *before},
                                  .candidate = {candidate.run, *after},
                                  .judgement = judge(*before, *after)};
            judge_by_time_lost(comparison);
            comparison.differences = differences_between(comparison.baseline, comparison.candidate);
            if (!options.force) {
                require_like_for_like(comparison);
            }
            comparisons.push_back(std::move(comparison));
        }
    }
    return comparisons;
}

}  // namespace bc635
