#include "analysis/judge/comparison.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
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

Value changes_value(const Comparison& comparison) {
    return mapped<Value>(comparison.judgement.changes, [](const Change& change) {
        const RankEstimate& estimate = change.estimate;
        return Value::Object{{"figure", change.figure},
                             {"cpu", change.contest->cpu},
                             {"thread", change.contest->thread},
                             {"unit", change.is_share ? "share" : "ns"},
                             {"baseline", change.baseline},
                             {"candidate", change.candidate},
                             {"change", estimate.shift},
                             {"interval", Value::Array{estimate.low, estimate.high}},
                             {"detectable", estimate.detectable},
                             {"p_value", estimate.p_value},
                             {"joint_p_value", estimate.joint_p_value},
                             {"finding", name_of(change.finding)}};
    });
}

Value comparison_value(const Comparison& comparison) {
    const Value differences = mapped<Value>(comparison.differences, [](const ConditionDifference& one) {
        return Value::Object{{"name", one.name}, {"baseline", one.baseline}, {"candidate", one.candidate}};
    });
    const Matchup& matchup = *comparison.matchup;
    const Judgement& judgement = comparison.judgement;
    const Series& baseline = comparison.baseline.series;
    const Series& candidate = comparison.candidate.series;
    Value value = Value::Object{
        {"name", baseline.name},
        {"stage", baseline.stage == "unknown" ? candidate.stage : baseline.stage},
        {"verdict", name_of(judgement.verdict)},
        {"reason", judgement.reason},
        {"next_step", unless_empty(comparison.next_step)},
        {"evidence", Value::Object{{"rounds", Value::Array{matchup.baseline_rounds, matchup.candidate_rounds}},
                                   {"paired", matchup.paired}}},
        {"missed_left_out", !matchup.counts_missed},
        {"worst_cpu", judgement.worst_cpu != nullptr ? judgement.worst_cpu->cpu : std::nullopt},
        {"differences", differences},
        {"shifts", shifts_value(shifts_in(comparison.all_cpus(), judgement))},
        {"changes", matchup.has_enough_rounds() ? changes_value(comparison) : Value()},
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
                         {"complete", run.result.complete},
                         {"warnings", run.result.warnings}};
}

Value to_value(const std::vector<Comparison>& comparisons) {
    Value value = Value::Object{{"format", "bc635-comparison"}, {"version", 1}};
    value.set("comparisons", mapped(comparisons, comparison_value));
    return value;
}

}  // namespace bc635
