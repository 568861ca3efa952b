#include "daemon/metrics/metric_totals.hpp"

#include <algorithm>

#include "libbc635/base/text.hpp"
#include "libbc635/result/bucket_layout.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

static_assert(std::ranges::is_sorted(kMetricEdgesNs) && std::ranges::all_of(kMetricEdgesNs, [](std::int64_t edge_ns) {
                  return bucket_layout::index_of(edge_ns - 1) != bucket_layout::index_of(edge_ns);
              }));

void add_between_edges(SeriesTotals& totals, const Histogram& histogram) {
    for (const Bucket& bucket : histogram.buckets()) {
        const auto* edge = std::ranges::lower_bound(kMetricEdgesNs, bucket.high_ns);
        if (edge != kMetricEdgesNs.end()) {
            totals.between_edges[edge - kMetricEdgesNs.begin()] += bucket.count;
        }
    }
}

void add_series(SeriesTotals& totals, const Series& series, std::int64_t time_ns) {
    add_between_edges(totals, series.histogram);
    add_between_edges(totals, series.missed_histogram);
    // Prometheus would take a sum that falls, by early samples, for a restart.
    totals.sum_ns += std::max(series.mean_ns.value_or(0), 0.0) * static_cast<double>(series.count());
    for (const Bucket& bucket : series.missed_histogram.buckets()) {
        totals.sum_ns += static_cast<double>(bucket.low_ns) * static_cast<double>(bucket.count);
    }
    totals.samples += series.count();
    const auto count_once = [&](std::uint64_t alarms) {
        const std::uint64_t known = std::min(alarms, totals.counted_ahead);
        totals.counted_ahead -= known;
        totals.missed += alarms - known;
        return alarms - known;
    };
    totals.stalled += count_once(series.missed_histogram.count());
    totals.unarmed += count_once(series.unarmed);
    totals.overruns += count_once(series.overruns);
    count_once(series.missed - series.missed_histogram.count() - series.unarmed - series.overruns);
    totals.overdue_ns.reset();
    totals.early += series.early;
    totals.spurious += series.spurious;
    if (series.max_ns) {
        const std::optional<std::int64_t> latest_ns = latest_of(series)->low_ns;
        totals.max_ns = std::max(totals.max_ns, latest_ns);
        totals.recent_max.add(*latest_ns, time_ns);
    }
}

/// A counter cannot take anything back, so these alarms get their buckets only when their lateness is final.
void add_overdue(SeriesTotals& totals, const Series& stall) {
    const std::uint64_t more = std::max(stall.missed_histogram.count(), totals.counted_ahead) - totals.counted_ahead;
    totals.counted_ahead += more;
    totals.stalled += more;
    totals.missed += more;
    totals.overdue_ns = stall.max_ns;
}

void add_culprit(MetricTotals::SpikeCounts& counts, const Culprit& culprit) {
    const std::string name = printable(culprit.name);
    const std::size_t named = counts.by_name.size() - counts.by_name.count(MetricTotals::kOtherCause);
    const bool fits = counts.by_name.contains(name) || (!name.empty() && named < MetricTotals::kNamedCauses);
    counts.by_name[fits ? name : MetricTotals::kOtherCause] += culprit.spikes;
    counts.all += culprit.spikes;
}

}  // namespace

void RecentMaximum::add(std::int64_t value_ns, std::int64_t time_ns) {
    const std::int64_t slot = time_ns / kSlotNs;
    std::int64_t& worst_ns = by_slot_.try_emplace(slot, value_ns).first->second;
    worst_ns = std::max(worst_ns, value_ns);
    by_slot_.erase(by_slot_.begin(), by_slot_.lower_bound(slot - kWholeSlots));
}

std::optional<std::int64_t> RecentMaximum::at(std::int64_t time_ns) const {
    std::optional<std::int64_t> worst_ns;
    for (auto slot = by_slot_.lower_bound(time_ns / kSlotNs - kWholeSlots); slot != by_slot_.end(); ++slot) {
        worst_ns = std::max(worst_ns.value_or(slot->second), slot->second);
    }
    return worst_ns;
}

void MetricTotals::add(const Result& part, std::int64_t time_ns, const Result& overdue) {
    const bool simulated = part.simulated.value_or(false);
    const auto totals_of = [&](const Series& one) -> SeriesTotals& {
        return one.name == kRuntimeSeries ? runtime : series[{part.source, simulated, one.stage, one.cpu.value_or(-1)}];
    };
    for (const Series& one : part.series) {
        add_series(totals_of(one), one, time_ns);
    }
    for (const Series& one : overdue.series) {
        // A loop may yet catch up, and then it has missed nothing.
        add_overdue(totals_of(one), part.source == kLoopSource ? Series{.max_ns = one.max_ns} : one);
    }
    if (const Value& misses = part.figures[kDeadlineMisses]; misses.is_integer()) {
        deadline_misses += misses.as_integer();
    }
    if (!part.conditions["spike_threshold_ns"].is_null()) {
        // Prometheus sees no rise in a counter that first appears above zero.
        for (const char* kind : {"task", "irq", "softirq", "nmi", "idle", "throttling", "unseen", "untraced"}) {
            spikes.try_emplace({simulated, kind});
        }
    }
    for (const Culprit& culprit : part.spikes.culprits) {
        add_culprit(spikes[{simulated, culprit.kind}], culprit);
    }
}

}  // namespace bc635::daemon
