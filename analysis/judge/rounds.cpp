#include "analysis/judge/rounds.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "analysis/judge/rank_tests.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

bool samples_lie_within(const Series& part, const Series& whole) {
    const std::vector<Bucket>& buckets = whole.histogram.buckets();
    return std::ranges::all_of(part.histogram.buckets(), [&](const Bucket& bucket) {
        const auto twin = std::ranges::lower_bound(buckets, bucket.low_ns, {}, &Bucket::low_ns);
        return twin != buckets.end() && twin->low_ns == bucket.low_ns && twin->count >= bucket.count;
    });
}

/// Whether they agree in every row that both can tell apart.
bool have_same_samples(const Series& one, const Series& other) {
    if (one.count() != other.count() ||
        (one.max_ns && other.max_ns && std::abs(*one.max_ns - *other.max_ns) >= kMicrosecond)) {
        return false;
    }
    if (one.detail != Series::Detail::kHistogram || other.detail != Series::Detail::kHistogram) {
        const double gap_ns = std::abs(one.mean_ns.value_or(0) - other.mean_ns.value_or(0));
        return one.min_ns == other.min_ns && one.max_ns == other.max_ns && one.is_counted() == other.is_counted() &&
               (one.detail == other.detail ? gap_ns == 0 : gap_ns < kMicrosecond);
    }
    Histogram both = one.histogram;
    both.merge(other.histogram);
    auto next = one.histogram.buckets().begin();
    return std::ranges::all_of(both.buckets(), [&](const Bucket& row) {
        std::uint64_t below = 0;
        for (; next != one.histogram.buckets().end() && next->high_ns <= row.high_ns; ++next) {
            below += next->count;
        }
        return 2 * below == row.count;
    });
}

struct PooledRun {
    NamedResult run;
    std::vector<Pool> pools = pool_cpus(run.result.series);

    /// The same samples under another name or in another format, or an earlier state of a run that went on.
    bool is_copy_of(const PooledRun& other) const {
        const Result& copy = run.result;
        const Result& original = other.run.result;
        const bool both_dated = copy.started_unix_ns && original.started_unix_ns;
        if (both_dated && copy.started_unix_ns != original.started_unix_ns) {
            return false;
        }
        const auto is_summary = [](const Series& series) { return series.detail != Series::Detail::kHistogram; };
        // So few figures agree by chance, unless those of every series must.
        if (std::ranges::any_of(copy.series, is_summary) && std::ranges::any_of(original.series, is_summary)) {
            return std::ranges::equal(copy.series, original.series, have_same_samples);
        }
        return (both_dated && copy.duration_ns < original.duration_ns &&
                std::ranges::equal(copy.series, original.series, samples_lie_within)) ||
               std::ranges::all_of(pools, [&](const Pool& pool) {
                   return std::ranges::any_of(other.pools,
                                              [&](const Pool& twin) { return have_same_samples(pool.all, twin.all); });
               });
    }
};

/// Lets runs in several formats line up: they name CPUs only if all do, and an unknown stage is the others' last.
void line_up(std::vector<NamedResult>& runs) {
    bool all_name_cpus = true;
    std::string stage = "unknown";
    for (const NamedResult& run : runs) {
        for (const Series& series : run.result.series) {
            all_name_cpus = all_name_cpus && series.cpu;
            stage = series.stage == "unknown" ? stage : series.stage;
        }
    }
    for (NamedResult& run : runs) {
        for (Series& series : run.result.series) {
            series.cpu = all_name_cpus ? series.cpu : std::nullopt;
            series.stage = series.stage == "unknown" ? stage : series.stage;
        }
    }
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
    for (const NamedResult& round : rounds) {
        Result rest = round.result;
        add_series(sum.series, std::exchange(rest.series, {}));
        rest.figures = Value::Object{};
        sum.merge(rest);
        sum.label = rest.label == sum.label ? sum.label : "";
        sum.simulated = std::max(sum.simulated, rest.simulated);
        for (const ConditionDifference& difference : differing_conditions(first, rest)) {
            varying.insert(difference.name);
        }
    }
    std::erase_if(varying, [](const std::string& name) {
        const Condition* condition = find_condition(name);
        const bool is_measured_anew = name == "bus_read_ns" || name == "due_uncertainty_ns";
        return name.starts_with("experiment") || is_measured_anew ||
               (condition != nullptr && condition->role == Condition::Role::kComparedCounter);
    });
    if (!varying.empty()) {
        sum.warnings.push_back("its rounds differ in " + join({varying.begin(), varying.end()}, ", "));
    }
    return sum;
}

}  // namespace

NamedResult gather_rounds(std::string name, std::vector<NamedResult> runs) {
    // Of twins, the one that holds the most comes first, and is kept.
    std::ranges::stable_sort(runs, std::greater{}, [](const NamedResult& run) {
        const bool has_rows = std::ranges::count(run.result.series, Series::Detail::kHistogram, &Series::detail) > 0;
        return std::tuple(run.result.source != "import", has_rows, run.result.duration_ns, run.result.series.size());
    });
    std::vector<PooledRun> kept;
    std::vector<std::string> copies;
    for (NamedResult& run : runs) {
        PooledRun next{std::move(run)};
        const auto twin =
            std::ranges::find_if(kept, [&](const PooledRun& earlier) { return next.is_copy_of(earlier); });
        if (twin == kept.end()) {
            kept.push_back(std::move(next));
        } else {
            copies.push_back(
                fmt::format("{} is a copy of {}, and is left out", quote(next.run.name), quote(twin->run.name)));
        }
    }
    NamedResult side{std::move(name)};
    for (PooledRun& one : kept) {
        side.folder.push_back(std::move(one.run));
    }
    std::ranges::stable_sort(side.folder, {},
                             [](const NamedResult& run) { return std::tie(run.result.started_unix_ns, run.name); });
    if (side.folder.size() > 1) {
        line_up(side.folder);
    }
    side.result = side.folder.size() == 1 ? side.folder.front().result : sum_of(side.folder);
    const std::int64_t planned = condition::kPlannedRounds(side.result.conditions).value_or(0);
    side.result.merge({.complete = planned <= std::ssize(runs), .warnings = copies});
    return side;
}

NamedResult gather_days(std::string name, Result span, std::vector<Result> days) {
    NamedResult side{std::move(name), std::move(span)};
    for (Result& day : days) {
        side.folder.push_back({format_time(day.started_unix_ns.value_or(0)), std::move(day), {}, true});
    }
    return side;
}

void require_enough_days(std::vector<NamedResult>& sides) {
    const bool enough =
        std::ranges::all_of(sides, [](const NamedResult& side) { return side.folder.size() >= fewest_rounds(false); });
    for (NamedResult& side : sides) {
        std::erase_if(side.folder, [&](const NamedResult& round) { return round.is_day && !enough; });
        if (side.rounds().front().is_day && side.result.duration_ns > std::ssize(side.folder) * kDay + kMinute) {
            side.result.warnings.push_back(
                fmt::format("only {} whole days of it are judged, and the rest is left out", side.folder.size()));
        }
    }
}

Series part_in(const Result& round, const Series& sum, std::size_t column) {
    const auto same_thread = std::ranges::find_if(round.series, [&](const Series& one) {
        return sum.thread && one.thread && one.thread->number == sum.thread->number && one.cpu == sum.cpu &&
               series_title(one) == series_title(sum);
    });
    const auto twin = same_thread != round.series.end() ? same_thread : find_twin(round.series, sum, column);
    return twin == round.series.end() ? Series{.name = sum.name, .stage = sum.stage, .cpu = sum.cpu} : *twin;
}

bool alternate(const NamedResult& one, const NamedResult& other) {
    const std::size_t count = one.rounds().size();
    if (count < 2 || count != other.rounds().size() || one.rounds().front().is_day) {
        return false;
    }
    const auto experiment = condition::kExperiment(one.rounds().front().result.conditions);
    bool of_one_experiment = experiment.has_value();
    std::vector<std::optional<std::int64_t>> starts;
    for (std::size_t i = 0; i < count; ++i) {
        for (const Result* round : {&one.rounds()[i].result, &other.rounds()[i].result}) {
            of_one_experiment = of_one_experiment && condition::kExperiment(round->conditions) == experiment;
            starts.push_back(round->started_unix_ns);
        }
        std::sort(starts.end() - 2, starts.end());
    }
    // Starts are stored in whole seconds, so those of a short experiment show nothing.
    return of_one_experiment || (starts.front() && std::ranges::is_sorted(starts) && starts[1] < starts.end()[-2]);
}

}  // namespace bc635
