#include "daemon/store/run_facts.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "libbc635/base/time.hpp"

namespace bc635::daemon {
namespace {

Value measured_cpus(const Result& run) {
    std::set<std::optional<int>> cpus;
    for (const Series& series : run.series) {
        cpus.insert(series.cpu);
    }
    return Value::Array(cpus.begin(), cpus.end());
}

/// What must stay the same throughout a run.
Value identity(const Result& run) {
    Value facts = Value::Object{
        {"kind", run.kind}, {"source", run.source}, {"simulated", run.simulated}, {"cpus", measured_cpus(run)}};
    for (const char* key : {"kernel", "cpu_model", "clocksource", "governor", "period_ns", "phase_ns", "alarm", "slot",
                            "policy", "priority", "memory_locked", "idle_limit_ns", "spike_threshold_ns", "tracing"}) {
        facts.set(key, run.conditions[key]);
    }
    return facts;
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
    for (const Series& series : run.series) {
        if (series.stage == run.series.back().stage) {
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
    // Unknown while the card has no handler, which is no change.
    const Value& was_threaded = run.conditions["irq"]["threaded"];
    const Value& is_threaded = later.conditions["irq"]["threaded"];
    if (was_threaded.is_bool() && is_threaded.is_bool() && was_threaded != is_threaded) {
        changes.push_back(describe_change("irq.threaded", was_threaded, is_threaded));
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
