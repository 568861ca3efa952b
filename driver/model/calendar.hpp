// Units and dates. The standard library does the date arithmetic.
#pragma once

#include <cstdint>
#include <optional>

namespace bc635::model {

inline constexpr std::int64_t kMicrosecondNs = 1'000;
inline constexpr std::int64_t kSecondNs = 1'000'000'000;
inline constexpr std::int64_t kMinuteNs = 60 * kSecondNs;
inline constexpr std::int64_t kHourNs = 60 * kMinuteNs;
inline constexpr std::int64_t kDayNs = 24 * kHourNs;
inline constexpr std::int64_t kWeekNs = 7 * kDayNs;

/// Rounds down, also below zero. The divisor is positive.
template <typename Integer>
constexpr Integer floor_div(Integer value, std::int64_t divisor) {
    return value / divisor - (value % divisor < 0 ? 1 : 0);
}

constexpr std::int64_t floor_mod(std::int64_t value, std::int64_t divisor) {
    return value - floor_div(value, divisor) * divisor;
}

constexpr std::int64_t start_of_second(std::int64_t time_ns) {
    return time_ns - floor_mod(time_ns, kSecondNs);
}

/// Nothing stands for never.
constexpr std::optional<std::int64_t> earlier(std::optional<std::int64_t> one, std::optional<std::int64_t> other) {
    return !one || (other && *other < *one) ? other : one;
}

int year_of(std::int64_t time_ns);
std::int64_t start_of_year(int year);

/// 1 January is day 1.
int day_of_year(std::int64_t time_ns);

}  // namespace bc635::model
