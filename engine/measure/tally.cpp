#include "engine/measure/tally.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "libbc635/base/time.hpp"
#include "libbc635/result/timeline.hpp"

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
    // The coarse clock costs a few nanoseconds. It lags by a tick, which matters only where a second ends.
    const std::int64_t coarse_ns = now_ns(CLOCK_REALTIME_COARSE);
    const bool needs_exact_time = moments_.count == 0 || value_ns > moments_.max_ns ||
                                  floor_mod(coarse_ns, kSecond) >= kSecond - 20 * kMillisecond;
    add_sample(value_ns, needs_exact_time ? now_ns(CLOCK_REALTIME) : coarse_ns);
}

void Tally::add_sample(std::int64_t value_ns, std::int64_t unix_ns) noexcept {
    if (moments_.count == 0 || value_ns < moments_.min_ns) {
        moments_.min_ns = value_ns;
    }
    if (moments_.count == 0 || value_ns > moments_.max_ns) {
        moments_.max_ns = value_ns;
        moments_.max_at_unix_ns = unix_ns;
    }
    ++moments_.count;
    moments_.sum += value_ns;
    moments_.sum_of_squares += static_cast<__int128_t>(value_ns) * value_ns;
    samples_.add(bucket_layout::index_of(value_ns), 1);
    add_to_timeline(value_ns, unix_ns);
}

void Tally::add_to_timeline(std::int64_t value_ns, std::int64_t unix_ns) noexcept {
    // It looks at the latest slot first, and so nearly always at no other.
    const auto put = [this](const TimelineSlot& more, std::int64_t length_ns) {
        for (std::size_t i = slots_used_; i-- > 0;) {
            TimelineSlot& slot = slots_[i];
            if (more.start_unix_ns >= slot.start_unix_ns && more.start_unix_ns - slot.start_unix_ns < length_ns) {
                slot.count += more.count;
                slot.max_ns = std::max(slot.max_ns, more.max_ns);
                return;
            }
        }
        slots_[slots_used_++] = {floor_div(more.start_unix_ns, length_ns) * length_ns, length_ns, more.count,
                                 more.max_ns};
    };
    put({unix_ns, 0, 1, value_ns}, slots_used_ == 0 ? kSecond : slots_[0].length_ns);
    while (slots_used_ == slots_.size()) {
        slots_used_ = 0;
        for (const TimelineSlot slot : slots_) {
            put(slot, 2 * slot.length_ns);
        }
    }
}

void Tally::add_missed(std::int64_t first_ns, std::int64_t period_ns, std::uint64_t alarms) noexcept {
    counts_.missed += alarms;
    bucket_layout::spread_missed(first_ns, period_ns, alarms,
                                 [this](std::size_t index, std::uint64_t count) { missed_.add(index, count); });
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
    merge_timeline(series.timeline, {slots_.begin(), slots_.begin() + std::exchange(slots_used_, 0)});
    series.mean_ns = static_cast<double>(mean);
    series.stddev_ns = static_cast<double>(std::sqrt(std::max(variance, 0.0L)));
    return series;
}

}  // namespace bc635
