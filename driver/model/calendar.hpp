// Units, dates and instants that repeat. The standard library does the date arithmetic.
#pragma once

#include <chrono>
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

inline int year_of(std::int64_t time_ns) {
    const std::chrono::sys_days day{std::chrono::days{floor_div(time_ns, kDayNs)}};
    return static_cast<int>(std::chrono::year_month_day{day}.year());
}

inline std::int64_t start_of_year(int year) {
    const std::chrono::sys_days day = std::chrono::year{year} / std::chrono::January / 1;
    return day.time_since_epoch().count() * kDayNs;
}

/// 1 January is day 1.
inline int day_of_year(std::int64_t time_ns) {
    return static_cast<int>((time_ns - start_of_year(year_of(time_ns))) / kDayNs) + 1;
}

/// The instants origin_ns + k * period_ns, for every whole k. Any number of them are counted in one step.
struct Recurrence {
    std::int64_t period_ns;
    std::int64_t origin_ns;

    [[nodiscard]] std::int64_t last_until(std::int64_t time_ns) const {
        return time_ns - floor_mod(time_ns - origin_ns, period_ns);
    }

    [[nodiscard]] std::int64_t first_after(std::int64_t time_ns) const { return last_until(time_ns) + period_ns; }

    /// How many fall after the first time and no later than the second.
    [[nodiscard]] std::uint64_t count(std::int64_t after_ns, std::int64_t until_ns) const {
        return until_ns > after_ns ? (last_until(until_ns) - last_until(after_ns)) / period_ns : 0;
    }

    [[nodiscard]] Recurrence later_by(std::int64_t delay_ns) const { return {period_ns, origin_ns + delay_ns}; }
};

}  // namespace bc635::model
