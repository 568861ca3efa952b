#pragma once

#include <bc635/result.hpp>

#include <string_view>

namespace bc635 {

inline constexpr std::string_view kResultFormat = "bc635-result";
inline constexpr std::int64_t kResultVersion = 1;

/// The limits on a result in any format.
inline constexpr std::size_t kLargestResultFile = 512U << 20;
inline constexpr std::size_t kMostSeries = 4096;
/// No latency or edge lies further from zero, so that sums and differences of two cannot overflow.
inline constexpr std::int64_t kLargestValueNs = 4'000'000'000'000'000'000;

/// `[low, high]`, with null for a high edge that is unbounded; null for no interval.
Value to_value(const std::optional<Interval>& interval);

}  // namespace bc635
