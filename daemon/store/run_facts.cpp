#include "daemon/store/run_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "libbc635/base/time.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

Value measured_cpus(const Result& run) {
    std::set<std::optional<int>> cpus;
    for (const Series& series : run.series) {
        cpus.insert(series.cpu);
    }
    return Value::Array(cpus.begin(), cpus.end());
}

/// What must stay the same throughout a run, besides its conditions.
Value identity(const Result& run) {
    return Value::Object{
        {"kind", run.kind}, {"source", run.source}, {"simulated", run.simulated}, {"cpus", measured_cpus(run)}};
}

std::string describe_change(std::string_view name, const Value& before, const Value& after) {
    return fmt::format("{} changed from {} to {}", name, to_json(before), to_json(after));
}

}  // namespace

bool has_alarms(const Result& run) {
    return std::ranges::any_of(run.series, [](const Series& series) { return series.count() + series.missed > 0; });
}

Value totals(const Result& run) {
    std::uint64_t count = 0;
    std::uint64_t missed = 0;
    std::optional<std::int64_t> max_ns;
    const auto last = std::find_if(run.series.rbegin(), run.series.rend(),
                                   [](const Series& series) { return series.name != kRuntimeSeries; });
    for (const Series& series : run.series) {
        if (series.name != kRuntimeSeries && series.stage == last->stage) {
            count += series.count();
            missed += series.missed;
            max_ns = std::max(max_ns, series.max_ns);
        }
    }
    return Value::Object{{"count", count}, {"missed", missed}, {"max_ns", max_ns}};
}

Value summary(const Result& run) {
    Value facts = Value::Object{
        {"label", run.label},
        {"source", run.source},
        {"simulated", run.simulated},
        {"started", run.started_unix_ns ? Value(format_time(*run.started_unix_ns)) : Value()},
        {"duration_ns", run.duration_ns},
        {"period_ns", run.conditions["period_ns"]},
        {"slot", run.conditions["slot"]},
        {"irq", run.conditions["irq"]["number"]},
        {"shared_with", run.conditions["irq"]["shared_with"]},
    };
    return facts.update(totals(run));
}

std::vector<std::string> changed_conditions(const Result& run, const Result& later) {
    const Value before = identity(run);
    const Value after = identity(later);
    std::vector<std::string> changes;
    for (const auto& [name, value] : before.members()) {
        if (value != after[name]) {
            changes.push_back(describe_change(name, value, after[name]));
        }
    }
    for (const auto& [name, was, is] : differing_identity(run.conditions, later.conditions)) {
        changes.push_back(describe_change(name, was, is));
    }
    return changes;
}

std::string changed_sharers(const Result& run, const Result& later) {
    const Value& before = run.conditions["irq"]["shared_with"];
    const Value& after = later.conditions["irq"]["shared_with"];
    if (!before.is_array() || !after.is_array() || std::ranges::is_permutation(before.items(), after.items())) {
        return "";
    }
    return describe_change("the IRQ's sharers", before, after);
}

}  // namespace bc635::daemon
