#pragma once

#include <bc635/histogram.hpp>

#include <algorithm>
#include <array>
#include <cstdint>

/// The buckets of our own measurements: 100 ns wide below 100 us, 1 us below 10 ms, and at most 1% above.
/// Index 0 takes everything below zero, and the last index everything beyond 31 years.
namespace bc635::bucket_layout {

/// A range of equal buckets.
struct Band {
    std::int64_t low_ns;
    std::int64_t width_ns;
    std::size_t first_index;
};

inline constexpr auto kBands = [] {
    std::array<Band, 36> bands{{{0, 100, 1}, {100'000, 1'000, 0}}};
    std::size_t next = 2;
    for (std::int64_t decade = 10'000'000; next + 1 < bands.size(); decade *= 10) {
        for (const std::int64_t step : {1, 2, 5}) {
            bands[next++] = {decade * step, decade * step / 100, 0};
        }
    }
    constexpr std::int64_t kTop = 1'000'000'000'000'000'000;
    bands.back() = {kTop, kUnbounded - kTop, 0};
    for (std::size_t i = 1; i < bands.size(); ++i) {
        const Band& below = bands[i - 1];
        bands[i].first_index = below.first_index + (bands[i].low_ns - below.low_ns) / below.width_ns;
    }
    return bands;
}();

inline constexpr std::size_t kSize = kBands.back().first_index + 1;

constexpr std::size_t index_of(std::int64_t value_ns) noexcept {
    if (value_ns < 0) {
        return 0;
    }
    if (value_ns < kBands[1].low_ns) {
        // Most samples are here, and dividing by a constant is much faster.
        return kBands[0].first_index + value_ns / kBands[0].width_ns;
    }
    if (value_ns < kBands[2].low_ns) {
        return kBands[1].first_index + (value_ns - kBands[1].low_ns) / kBands[1].width_ns;
    }
    for (std::size_t i = 2; i + 1 < kBands.size(); ++i) {
        if (value_ns < kBands[i + 1].low_ns) {
            return kBands[i].first_index + (value_ns - kBands[i].low_ns) / kBands[i].width_ns;
        }
    }
    return kSize - 1;
}

/// The edges of a bucket. Index 0 has no low edge of its own, so it takes `earliest_ns`.
constexpr Bucket bucket_at(std::size_t index, std::uint64_t count, std::int64_t earliest_ns = -1) noexcept {
    if (index == 0) {
        return {earliest_ns, 0, count};
    }
    std::size_t band = 0;
    while (band + 1 < kBands.size() && index >= kBands[band + 1].first_index) {
        ++band;
    }
    const std::int64_t low_ns =
        kBands[band].low_ns + static_cast<std::int64_t>(index - kBands[band].first_index) * kBands[band].width_ns;
    return {low_ns, low_ns + kBands[band].width_ns, count};
}

/// Calls `add(index, count)`, highest first, for missed alarms: the first `first_ns` late, each next one `period_ns`
/// less. The work is bounded by the number of buckets, however many alarms there are.
template <typename Add>
void spread_missed(std::int64_t first_ns, std::int64_t period_ns, std::uint64_t alarms, const Add& add) {
    for (std::int64_t late_ns = first_ns; alarms > 0;) {
        const std::size_t index = index_of(std::max<std::int64_t>(late_ns, 0));
        const std::int64_t low_ns = bucket_at(index, 0).low_ns;
        const std::uint64_t here =
            low_ns == 0 ? alarms : std::min<std::uint64_t>(alarms, (late_ns - low_ns) / period_ns + 1);
        add(index, here);
        alarms -= here;
        late_ns -= alarms == 0 ? 0 : static_cast<std::int64_t>(here) * period_ns;
    }
}

}  // namespace bc635::bucket_layout
