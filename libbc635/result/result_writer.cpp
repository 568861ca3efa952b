#include <bc635/result.hpp>

#include "libbc635/base/lists.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/quantiles.hpp"
#include "libbc635/result/result_format.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635 {
namespace {

Value edge_value(std::int64_t high_ns) {
    return high_ns == kUnbounded ? Value() : Value(high_ns);
}

Value buckets_value(const Histogram& histogram) {
    return mapped<Value>(histogram.buckets(), [](const Bucket& bucket) {
        return Value::Array{bucket.low_ns, edge_value(bucket.high_ns), bucket.count};
    });
}

Value percentiles_value(const Series& series, std::optional<Interval> (Series::*percentile)(Quantile) const) {
    Value percentiles;
    for (const auto& [name, quantile] : kReportedQuantiles) {
        percentiles.set(name, to_value((series.*percentile)(quantile)));
    }
    return percentiles;
}

Value timeline_value(const std::vector<TimelineSlot>& timeline) {
    if (timeline.empty()) {
        return {};
    }
    const TimelineSlot& first = timeline.front();
    Value slots = mapped<Value>(timeline, [&](const TimelineSlot& slot) {
        return Value::Array{(slot.start_unix_ns - first.start_unix_ns) / first.length_ns, slot.count, slot.max_ns};
    });
    Value value = Value::Object{{"start", format_precise_time(first.start_unix_ns)}, {"slot_ns", first.length_ns}};
    value.set("slots", std::move(slots));
    return value;
}

Value event_value(const Event& event) {
    return Value::Object{
        {"time", format_precise_time(event.unix_ns)}, {"kind", event.kind}, {"amount_ns", event.amount_ns}};
}

}  // namespace

Value to_value(const std::optional<Interval>& interval) {
    return interval ? Value(Value::Array{interval->low_ns, edge_value(interval->high_ns)}) : Value();
}

Value to_value(const Series& series) {
    Value value = Value::Object{
        {"name", series.name},
        {"stage", series.stage},
        {"cpu", series.cpu},
        {"count", series.is_counted() ? Value(series.count()) : Value()},
        {"missed", series.missed},
        {"unarmed", series.unarmed},
        {"overruns", series.overruns},
        {"early", series.early},
        {"spurious", series.spurious},
        {"min_ns", series.min_ns},
        {"max_ns", series.max_ns},
        {"mean_ns", series.mean_ns},
        {"stddev_ns", series.stddev_ns},
        {"max_at", series.max_at_unix_ns ? Value(format_precise_time(*series.max_at_unix_ns)) : Value()},
    };
    if (const auto& thread = series.thread) {
        value.set("thread", thread->number).set("period_ns", thread->period_ns);
        value.set("policy", thread->policy).set("priority", thread->priority);
    }
    // The large members are moved in, because an initialiser list would copy them.
    value.set("percentiles_ns", percentiles_value(series, &Series::percentile))
        .set("percentiles_with_missed_ns", percentiles_value(series, &Series::percentile_with_missed))
        .set("buckets", buckets_value(series.histogram))
        .set("missed_buckets", buckets_value(series.missed_histogram))
        .set("timeline", timeline_value(series.timeline));
    if (series.detail != Series::Detail::kHistogram) {
        value.set("summary", true);
    }
    return value;
}

Value to_value(const Series& series, const Result& result) {
    Value value = to_value(series);
    if (!knows_missed(result)) {
        for (const char* key : {"missed", "unarmed", "overruns", "spurious"}) {
            if (value[key] == Value(0)) {
                value.set(key, {});
            }
        }
    }
    return value;
}

Value to_value(const Result& result) {
    Value value = Value::Object{
        {"format", kResultFormat},
        {"version", kResultVersion},
        {"kind", result.kind},
        {"label", result.label},
        {"source", result.source},
        {"simulated", result.simulated},
        {"complete", result.complete},
        {"started", result.started_unix_ns ? Value(format_time(*result.started_unix_ns)) : Value()},
        {"duration_ns", result.duration_ns},
        {"conditions", result.conditions},
        {"warnings", result.warnings},
    };
    value.set("series", mapped(result.series, [&](const Series& one) { return to_value(one, result); }))
        .set("figures", result.figures)
        .set("spikes", spikes_value(result.spikes.kept))
        .set("events", mapped(result.events, event_value));
    if (!result.spikes.culprits.empty()) {
        value.set("culprits", culprits_value(result.spikes.culprits));
    }
    return value;
}

}  // namespace bc635
