#pragma once

#include <cstdint>
#include <ctime>
#include <string>
#include <string_view>

namespace bc635 {

inline constexpr std::int64_t kMicrosecond = 1'000;
inline constexpr std::int64_t kMillisecond = 1'000'000;
inline constexpr std::int64_t kSecond = 1'000'000'000;
inline constexpr std::int64_t kMinute = 60 * kSecond;
inline constexpr std::int64_t kHour = 60 * kMinute;
inline constexpr std::int64_t kDay = 24 * kHour;

inline std::int64_t now_ns(clockid_t clock) noexcept {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * kSecond + time.tv_nsec;
}

/// Division and remainder that round down, also below zero.
constexpr std::int64_t floor_mod(std::int64_t value, std::int64_t unit) noexcept {
    const std::int64_t rest = value % unit;
    return rest < 0 ? rest + unit : rest;
}
constexpr std::int64_t floor_div(std::int64_t value, std::int64_t unit) noexcept {
    return value / unit - (value % unit < 0 ? 1 : 0);
}

constexpr timespec to_timespec(std::int64_t ns) noexcept {
    return {floor_div(ns, kSecond), floor_mod(ns, kSecond)};
}

/// Reads "1.5ms", "10 Min", "1h30m" and the like, up to 36,500 days either way. Throws Error, with an example, for a
/// bare number other than 0.
std::int64_t parse_duration(std::string_view text);
/// The same, and throws Error unless it lies from `min_ns` to `max_ns`.
std::int64_t parse_duration(std::string_view text, std::int64_t min_ns, std::int64_t max_ns);
/// In the largest unit that suits it, to three decimals at most: "100ns", "1.5ms", "2h".
std::string format_duration(std::int64_t ns);

std::tm utc_calendar(std::int64_t unix_ns) noexcept;
/// RFC 3339 in UTC. The first has whole seconds, the second nine decimals.
std::string format_time(std::int64_t unix_ns);
std::string format_precise_time(std::int64_t unix_ns);
/// Reads RFC 3339, with any offset, for the years 1970 to 2200. Throws Error.
std::int64_t parse_time(std::string_view text);

}  // namespace bc635
