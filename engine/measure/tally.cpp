#include "engine/measure/tally.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "libbc635/base/time.hpp"

namespace bc635 {

Histogram BucketCounters::drain(std::int64_t earliest_ns) {
    Histogram histogram;
    for (std::size_t word = 0; word < used_.size(); ++word) {
        for (; used_[word] != 0; used_[word] &= used_[word] - 1) {
            const std::size_t index = word * 64 + std::countr_zero(used_[word]);
            histogram.add(bucket_layout::bucket_at(index, std::exchange(counts_[index], 0), earliest_ns));
        }
    }
    return histogram;
}

void Tally::add_sample(std::int64_t value_ns) noexcept {
    if (moments_.count == 0 || value_ns < moments_.min_ns) {
        moments_.min_ns = value_ns;
    }
    if (moments_.count == 0 || value_ns > moments_.max_ns) {
        moments_.max_ns = value_ns;
        moments_.max_at_unix_ns = now_ns(CLOCK_REALTIME);
    }
    ++moments_.count;
    moments_.sum += value_ns;
    moments_.sum_of_squares += static_cast<__int128_t>(value_ns) * value_ns;
    samples_.add(bucket_layout::index_of(value_ns), 1);
}

void Tally::add_missed(std::int64_t first_ns, std::int64_t period_ns, std::uint64_t alarms) noexcept {
    counts_.missed += alarms;
    for (std::int64_t late_ns = first_ns; alarms > 0;) {
        const std::size_t index = bucket_layout::index_of(std::max<std::int64_t>(late_ns, 0));
        const std::int64_t low_ns = bucket_layout::bucket_at(index, 0).low_ns;
        const std::uint64_t here =
            low_ns == 0 ? alarms : std::min<std::uint64_t>(alarms, (late_ns - low_ns) / period_ns + 1);
        missed_.add(index, here);
        alarms -= here;
        late_ns -= static_cast<std::int64_t>(here) * period_ns;
    }
}

Series Tally::drain() {
    const Moments moments = std::exchange(moments_, {});
    const Counts counts = std::exchange(counts_, {});
    Series series{.histogram = samples_.drain(moments.min_ns),
                  .missed_histogram = missed_.drain(-1),
                  .missed = counts.missed,
                  .unarmed = counts.unarmed,
                  .overruns = counts.overruns,
                  .spurious = counts.spurious};
    if (moments.count == 0) {
        return series;
    }
    const auto count = static_cast<long double>(moments.count);
    const long double mean = static_cast<long double>(moments.sum) / count;
    const long double variance = static_cast<long double>(moments.sum_of_squares) / count - mean * mean;
    series.early = moments.min_ns < 0 ? series.histogram.buckets().front().count : 0;
    series.min_ns = moments.min_ns;
    series.max_ns = moments.max_ns;
    series.max_at_unix_ns = moments.max_at_unix_ns;
    series.timeline = {{floor_div(moments.max_at_unix_ns, kSecond) * kSecond, kSecond, moments.count, moments.max_ns}};
    series.mean_ns = static_cast<double>(mean);
    series.stddev_ns = static_cast<double>(std::sqrt(std::max(variance, 0.0L)));
    return series;
}

}  // namespace bc635
