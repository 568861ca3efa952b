#include "libbc635/judge/comparison.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

Value shifts_value(const std::vector<Shift>& shifts) {
    const auto end_value = [](std::int64_t ns) { return ns == kUnbounded || ns == -kUnbounded ? Value() : Value(ns); };
    Value value;
    for (const Shift& shift : shifts) {
        const auto range = shift_between(shift.baseline, shift.candidate);
        const Value ends = range ? Value(Value::Array{end_value(range->low_ns), end_value(range->high_ns)}) : Value();
        value.set(shift.percentile, Value::Object{{"shift_ns", ends}, {"finding", name_of(shift.finding)}});
    }
    return value;
}

Value comparison_value(const Comparison& comparison) {
    Value::Array differences;
    for (const auto& [name, before, after] : comparison.differences) {
        differences.emplace_back(Value::Object{{"name", name}, {"baseline", before}, {"candidate", after}});
    }
    const Series& baseline = comparison.baseline.series;
    const Series& candidate = comparison.candidate.series;
    Value value = Value::Object{
        {"name", baseline.name},
        {"stage", baseline.stage == "unknown" ? candidate.stage : baseline.stage},
        {"verdict", name_of(comparison.judgement.verdict)},
        {"reason", comparison.judgement.reason},
        {"differences", differences},
        {"shifts", shifts_value(comparison.judgement.shifts)},
        {"baseline_result", run_value(*comparison.baseline.run)},
        {"candidate_result", run_value(*comparison.candidate.run)},
    };
    value.set("baseline", to_value(baseline, comparison.baseline.run->result))
        .set("candidate", to_value(candidate, comparison.candidate.run->result));
    return value;
}

}  // namespace

Value run_value(const NamedResult& run) {
    return Value::Object{{"name", run.name},
                         {"label", run.result.label},
                         {"source", run.result.source},
                         {"simulated", run.result.simulated},
                         {"warnings", run.result.warnings}};
}

Value to_value(const std::vector<Comparison>& comparisons) {
    Value::Array entries;
    for (const Comparison& comparison : comparisons) {
        entries.push_back(comparison_value(comparison));
    }
    Value value = Value::Object{{"format", "bc635-comparison"}, {"version", 1}};
    value.set("comparisons", std::move(entries));
    return value;
}

}  // namespace bc635
