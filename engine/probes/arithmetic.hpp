// Figures that are unknown when there is nothing to work them out from.
#pragma once

#include <bc635/histogram.hpp>

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>

namespace bc635 {

inline std::optional<double> ratio_of(std::optional<double> amount, double per) {
    return amount && per > 0 ? std::optional(*amount / per) : std::nullopt;
}

inline std::optional<double> excess_of(std::optional<double> amount, std::optional<double> over) {
    return amount && over ? std::optional(*amount - *over) : std::nullopt;
}

/// The middle of the median's bucket.
inline std::optional<std::int64_t> middle_of(const Histogram& histogram) {
    const std::optional<Interval> median = histogram.at_rank((histogram.count() + 1) / 2);
    return median && histogram.count() > 0 ? std::optional((median->low_ns + median->high_ns) / 2) : std::nullopt;
}

/// The least, the mean and the greatest of some durations.
struct DurationSpread {
    std::uint64_t count = 0;
    double sum_ns = 0;
    std::int64_t min_ns = std::numeric_limits<std::int64_t>::max();
    std::int64_t max_ns = std::numeric_limits<std::int64_t>::min();

    void add(std::int64_t ns) noexcept { merge({1, static_cast<double>(ns), ns, ns}); }

    void merge(const DurationSpread& other) noexcept {
        count += other.count;
        sum_ns += other.sum_ns;
        min_ns = std::min(min_ns, other.min_ns);
        max_ns = std::max(max_ns, other.max_ns);
    }
};

}  // namespace bc635
