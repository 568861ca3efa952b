// Figures that are unknown when there is nothing to work them out from.
#pragma once

#include <bc635/histogram.hpp>

#include <cstdint>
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

}  // namespace bc635
