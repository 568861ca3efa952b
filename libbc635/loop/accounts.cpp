#include "libbc635/loop/accounts.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/scheduling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::loops {
namespace {

void require_sound(bool holds) {
    if (!holds) {
        throw bad_input("its sums are impossible");
    }
}

std::uint64_t rise_of(std::uint64_t count, std::uint64_t earlier, std::uint64_t most) {
    require_sound(count >= earlier && count - earlier <= most);
    return count - earlier;
}

Histogram buckets_since(const Accounts::Buckets& counts, const Accounts::Buckets& earlier, std::uint64_t most,
                        std::int64_t earliest_ns) {
    Histogram histogram;
    for (std::size_t index = 0; index < counts.size(); ++index) {
        if (counts[index] != earlier[index]) {
            require_sound(index <= bucket_layout::index_of(kLatestNs) && (index > 0 || earliest_ns < 0));
            const std::uint64_t count = rise_of(counts[index], earlier[index], most - histogram.count());
            histogram.add(bucket_layout::bucket_at(index, count, earliest_ns));
        }
    }
    return histogram;
}

/// An extreme that `earlier` had already reached is known only to its bucket.
void fill_since(Series& series, const Accounts::Samples& all, const Accounts::Samples& earlier, std::uint64_t most,
                std::int64_t unix_offset_ns) {
    series.histogram = buckets_since(all.buckets, earlier.buckets, most, all.min_ns);
    if (series.count() == 0) {
        return;
    }
    const Bucket& lowest = series.histogram.buckets().front();
    const Bucket& highest = series.histogram.buckets().back();
    require_sound(kEarliestNs <= all.min_ns && all.min_ns <= all.max_ns && all.max_ns <= kLatestNs &&
                  all.min_ns < lowest.high_ns && all.max_ns >= highest.low_ns && all.max_at_ns >= 0 &&
                  all.max_at_ns <= 3650 * kDay);
    const std::int64_t min_ns = std::max(all.min_ns, lowest.low_ns);
    const std::int64_t max_ns = std::min(all.max_ns, highest.high_ns - 1);
    const auto count = static_cast<long double>(series.count());
    const long double mean = static_cast<long double>(static_cast<__int128_t>(all.sum - earlier.sum)) / count;
    const long double squares = static_cast<long double>(all.sum_of_squares - earlier.sum_of_squares) / count;
    series.early = lowest.low_ns < 0 ? lowest.count : 0;
    series.min_ns = min_ns;
    series.max_ns = max_ns;
    // A program that dies within a call leaves a sum that has one sample more than the buckets.
    series.mean_ns = static_cast<double>(std::clamp<long double>(mean, min_ns, max_ns));
    series.stddev_ns =
        static_cast<double>(std::min<long double>(std::sqrt(std::max(squares - mean * mean, 0.0L)), max_ns - min_ns));
    if (all.max_ns > earlier.max_ns) {
        series.max_at_unix_ns = all.max_at_ns + unix_offset_ns;
    }
}

}  // namespace

std::unique_ptr<Accounts> Accounts::settled() const {
    auto copy = std::make_unique<Accounts>(*this);
    copy->latency.add(0, 0);
    copy->runtime.add(0, 0);
    return copy;
}

Result Accounts::since(const Accounts& earlier, std::uint64_t most, std::int64_t unix_offset_ns) const {
    Result result = empty_loop_result();
    Series& wakeups = result.series[0];
    fill_since(wakeups, latency, earlier.latency, most, unix_offset_ns);
    fill_since(result.series[1], runtime, earlier.runtime, most, unix_offset_ns);
    wakeups.missed_histogram = buckets_since(skipped, earlier.skipped, most, 0);
    wakeups.missed = wakeups.missed_histogram.count();
    count_bad_dues(result, rise_of(bad_dues, earlier.bad_dues, most));
    result.figures.set(kDeadlineMisses, rise_of(deadline_misses, earlier.deadline_misses, most));
    return result;
}

Result empty_loop_result() {
    return {.source = kLoopSource,
            .simulated = false,
            .series = {{.stage = "user"}, {.name = kRuntimeSeries}},
            .figures = Value::Object{{kDeadlineMisses, 0}}};
}

void count_bad_dues(Result& result, std::uint64_t count) {
    if (count > 0) {
        result.series[0].missed += count;
        result.merge({.warnings = {"wake-ups that were over a day early or a year late count as missed; give "
                                   "bc635_loop_woke the due time in nanoseconds on CLOCK_MONOTONIC"}});
    }
}

Value scheduling_conditions(int thread) {
    const std::optional<TaskScheduling> now = scheduling_of(thread);
    return now ? Value::Object{{"loop_policy", now->policy}, {"loop_priority", now->priority}} : Value::Object{};
}

std::int64_t unix_offset_now_ns() noexcept {
    // A delay between two readings only ever lowers the offset that they give.
    std::int64_t offset_ns = -kUnbounded;
    for (int attempt = 0; attempt < 3; ++attempt) {
        const std::int64_t unix_ns = now_ns(CLOCK_REALTIME);
        offset_ns = std::max(offset_ns, unix_ns - now_ns(CLOCK_MONOTONIC));
    }
    return offset_ns;
}

}  // namespace bc635::loops
