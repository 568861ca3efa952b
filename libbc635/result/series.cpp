#include <bc635/result.hpp>

#include <algorithm>
#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/timeline.hpp"

namespace bc635 {
namespace {

std::optional<Interval> clamped_percentile(const Histogram& histogram, Quantile quantile, std::int64_t min_ns,
                                           std::int64_t max_ns) {
    const auto bucket = histogram.at_rank(rank_of(quantile, histogram.count()));
    return bucket ? std::optional(within_extremes(*bucket, min_ns, max_ns)) : std::nullopt;
}

/// Joins two means and deviations without sums of squares, which lose precision on long runs.
void merge_moments(Series& into, const Series& other) {
    if (!into.mean_ns || !other.mean_ns || !into.is_counted() || !other.is_counted()) {
        into.mean_ns = into.stddev_ns = std::nullopt;
        return;
    }
    const double share = static_cast<double>(other.count()) / static_cast<double>(into.count() + other.count());
    const double gap = *other.mean_ns - *into.mean_ns;
    *into.mean_ns += gap * share;
    if (into.stddev_ns && other.stddev_ns) {
        into.stddev_ns = std::sqrt((1 - share) * *into.stddev_ns * *into.stddev_ns +
                                   share * *other.stddev_ns * *other.stddev_ns + share * (1 - share) * gap * gap);
    } else {
        into.stddev_ns = std::nullopt;
    }
}

/// Call it before the histograms are merged: it weighs by their counts.
void merge_figures(Series& into, const Series& other) {
    if (!other.has_samples()) {
        return;
    }
    if (!into.has_samples()) {
        into.min_ns = other.min_ns;
        into.max_ns = other.max_ns;
        into.mean_ns = other.mean_ns;
        into.stddev_ns = other.stddev_ns;
        into.max_at_unix_ns = other.max_at_unix_ns;
        return;
    }
    merge_moments(into, other);
    into.min_ns = into.min_ns && other.min_ns ? std::min(into.min_ns, other.min_ns) : std::nullopt;
    if (!into.max_ns || !other.max_ns) {
        into.max_ns = into.max_at_unix_ns = std::nullopt;
    } else if (*other.max_ns > *into.max_ns) {
        into.max_ns = other.max_ns;
        into.max_at_unix_ns = other.max_at_unix_ns;
    }
}

}  // namespace

std::optional<Interval> Series::percentile(Quantile quantile) const {
    return clamped_percentile(histogram, quantile, min_ns.value_or(-kUnbounded), max_ns.value_or(kUnbounded));
}

std::optional<Interval> Series::percentile_with_missed(Quantile quantile) const {
    if (missed_histogram.count() == 0) {
        return percentile(quantile);
    }
    // A missed alarm is never later than the stall that passed over it, but it may be less late than any sample.
    const std::int64_t lowest_ns = std::min(min_ns.value_or(-kUnbounded), missed_histogram.buckets().front().low_ns);
    // A cycle that a loop skipped has no such sample.
    const Bucket& latest = missed_histogram.buckets().back();
    const std::int64_t highest_ns = max_ns.value_or(kUnbounded);
    return clamped_percentile(with_missed(*this), quantile, lowest_ns,
                              latest.low_ns > highest_ns ? latest.high_ns : highest_ns);
}

void Series::add_sample(std::int64_t value_ns) {
    Series one{.min_ns = value_ns, .max_ns = value_ns, .mean_ns = static_cast<double>(value_ns), .stddev_ns = 0.0};
    one.histogram.add_sample(value_ns);
    merge_figures(*this, one);
    if (is_counted()) {
        histogram.add_sample(value_ns);
    }
    early += value_ns < 0 ? 1 : 0;
}

void Series::merge(const Series& other) {
    if (missed + other.missed > static_cast<std::uint64_t>(kUnbounded)) {
        throw bad_input("a series holds at most 2^63 - 1 missed alarms");
    }
    merge_figures(*this, other);
    detail = std::max(detail, other.detail);
    histogram.merge(other.histogram);
    if (!is_counted()) {
        histogram = {};
    }
    missed_histogram.merge(other.missed_histogram);
    missed += other.missed;
    unarmed += other.unarmed;
    overruns += other.overruns;
    early += other.early;
    spurious += other.spurious;
    merge_timeline(timeline, other.timeline);
    if (thread != other.thread) {
        thread.reset();
    }
}

}  // namespace bc635
