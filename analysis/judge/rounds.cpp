#include "analysis/judge/rounds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "libbc635/base/text.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {
namespace {

bool samples_lie_within(const Series& part, const Series& whole) {
    const std::vector<Bucket>& buckets = whole.histogram.buckets();
    return std::ranges::all_of(part.histogram.buckets(), [&](const Bucket& bucket) {
        const auto twin = std::ranges::lower_bound(buckets, bucket.low_ns, {}, &Bucket::low_ns);
        return twin != buckets.end() && twin->low_ns == bucket.low_ns && twin->count >= bucket.count;
    });
}

/// The same samples under another name, or an earlier state of a run that went on.
bool is_copy_of(const Result& copy, const Result& run) {
    const bool both_dated = copy.started_unix_ns && run.started_unix_ns;
    if (both_dated && copy.started_unix_ns != run.started_unix_ns) {
        return false;
    }
    return both_dated && copy.duration_ns < run.duration_ns
               ? std::ranges::equal(copy.series, run.series, samples_lie_within)
               : std::ranges::equal(copy.series, run.series, {}, &Series::histogram, &Series::histogram);
}

/// The series of this name, stage and CPU. Those that name no CPU are told apart by their column.
auto find_twin(auto& all, const Series& series, std::size_t column) {
    return std::ranges::find_if(all, [&](const Series& one) {
        return one.cpu == series.cpu && one.name == series.name && one.stage == series.stage && --column == 0;
    });
}

void add_series(std::vector<Series>& sum, const std::vector<Series>& more) {
    std::map<std::tuple<std::string, std::string, std::optional<int>>, std::size_t> columns;
    for (const Series& series : more) {
        const auto twin = find_twin(sum, series, ++columns[{series.name, series.stage, series.cpu}]);
        if (twin == sum.end()) {
            sum.push_back(series);
        } else {
            twin->merge(series);
        }
    }
}

Result sum_of(const std::vector<NamedResult>& rounds) {
    const Result& first = rounds.front().result;
    Result sum{.kind = first.kind, .label = first.label, .source = first.source, .simulated = first.simulated};
    std::set<std::string> varying;
    bool complete = true;
    for (const NamedResult& round : rounds) {
        Result rest = round.result;
        add_series(sum.series, std::exchange(rest.series, {}));
        rest.figures = Value::Object{};
        sum.merge(rest);
        sum.label = rest.label == sum.label ? sum.label : "";
        sum.simulated = std::max(sum.simulated, rest.simulated);
        complete = complete && rest.complete;
        for (const ConditionDifference& difference : differing_conditions(first, rest)) {
            varying.insert(difference.name);
        }
    }
    sum.complete = complete;
    std::erase_if(varying, [](const std::string& name) {
        const Condition* condition = find_condition(name);
        return name == "experiment" || (condition != nullptr && condition->role == Condition::Role::kComparedCounter);
    });
    if (!varying.empty()) {
        sum.warnings.push_back("its rounds differ in " + join({varying.begin(), varying.end()}, ", "));
    }
    return sum;
}

}  // namespace

NamedResult gather_rounds(std::string name, std::vector<NamedResult> runs) {
    std::ranges::stable_sort(runs, {}, [](const NamedResult& run) { return run.result.started_unix_ns; });
    NamedResult side{std::move(name)};
    std::vector<std::string> copies;
    for (NamedResult& run : runs) {
        const auto twin = std::ranges::find_if(side.folder, [&](const NamedResult& kept) {
            return is_copy_of(run.result, kept.result) || is_copy_of(kept.result, run.result);
        });
        if (twin == side.folder.end()) {
            side.folder.push_back(std::move(run));
            continue;
        }
        if (twin->result.duration_ns < run.result.duration_ns) {
            std::swap(*twin, run);
        }
        copies.push_back(fmt::format("{} is a copy of {}, and is left out", quote(run.name), quote(twin->name)));
    }
    side.result = side.folder.size() == 1 ? side.folder.front().result : sum_of(side.folder);
    side.result.merge({.complete = side.result.complete, .warnings = copies});
    return side;
}

Series part_in(const Result& round, const Series& sum, std::size_t column) {
    const auto twin = find_twin(round.series, sum, column);
    return twin == round.series.end() ? Series{.name = sum.name, .stage = sum.stage, .cpu = sum.cpu} : *twin;
}

bool alternate(const NamedResult& one, const NamedResult& other) {
    const std::size_t count = one.rounds().size();
    if (count < 2 || count != other.rounds().size()) {
        return false;
    }
    const Value& experiment = one.rounds().front().result.conditions["experiment"];
    bool of_one_experiment = !experiment.is_null();
    std::vector<std::optional<std::int64_t>> starts;
    for (std::size_t i = 0; i < count; ++i) {
        for (const Result* round : {&one.rounds()[i].result, &other.rounds()[i].result}) {
            of_one_experiment = of_one_experiment && round->conditions["experiment"] == experiment;
            starts.push_back(round->started_unix_ns);
        }
        std::sort(starts.end() - 2, starts.end());
    }
    // Starts are stored in whole seconds, so those of a short experiment show nothing.
    return of_one_experiment || (starts.front() && std::ranges::is_sorted(starts) && starts[1] < starts.end()[-2]);
}

}  // namespace bc635
