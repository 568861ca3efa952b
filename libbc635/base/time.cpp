#include "libbc635/base/time.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

struct Unit {
    std::string_view name;
    std::int64_t ns;
    std::string_view spellings;  ///< The others that are read.
};

// The micro sign and the Greek letter look alike, and keyboards mix them up.
constexpr std::array<Unit, 7> kUnits{
    {{"d", kDay, "day days"},
     {"h", kHour, "hr hrs hour hours"},
     {"m", kMinute, "min mins minute minutes"},
     {"s", kSecond, "sec secs second seconds"},
     {"ms", kMillisecond, "msec msecs millis millisec millisecond milliseconds"},
     {"us", kMicrosecond, "usec usecs micros microsec microsecond microseconds \u00b5s \u03bcs \u00b5sec \u03bcsec"},
     {"ns", 1, "nsec nsecs nanos nanosec nanosecond nanoseconds"}}};
constexpr std::int64_t kLongestDuration = 36'500 * kDay;

std::string format_date_and_second(std::int64_t unix_ns) {
    const std::tm parts = utc_calendar(unix_ns);
    return fmt::format("{:04}-{:02}-{:02}T{:02}:{:02}:{:02}", parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
                       parts.tm_hour, parts.tm_min, parts.tm_sec);
}

/// Whether the text has digits where the shape has zeros, and the shape's own characters elsewhere.
bool has_shape(std::string_view text, std::string_view shape) {
    return std::ranges::equal(text, shape,
                              [](char c, char wanted) { return wanted == '0' ? is_digit(c) : c == wanted; });
}

int digits_at(std::string_view text, std::size_t start, std::size_t length) {
    return static_cast<int>(to_integer(text.substr(start, length)).value_or(0));
}

/// 0 if there is no such unit.
std::int64_t length_of_unit(std::string_view name) {
    const std::string lower = lower_case(name);
    const auto* unit = std::ranges::find(kUnits, lower, &Unit::name);
    if (unit == kUnits.end()) {
        unit = std::ranges::find_if(
            kUnits, [&](const Unit& one) { return std::ranges::count(words(one.spellings), lower) > 0; });
    }
    return unit == kUnits.end() ? 0 : unit->ns;
}

/// Adds up "1h30m": numbers without signs, whose units fall. Nothing for any other text.
std::optional<long double> sum_of_terms(std::string_view rest) {
    constexpr std::string_view kDigits = ".0123456789";
    // long double keeps every nanosecond of the longest duration. Unlike strtold, from_chars ignores the locale.
    long double sum_ns = 0;
    std::int64_t last_unit_ns = kLongestDuration;
    do {
        const std::string_view number = rest.substr(0, rest.find_first_not_of(kDigits));
        rest.remove_prefix(number.size());
        const std::string_view unit_name = rest.substr(0, rest.find_first_of(kDigits));
        rest.remove_prefix(unit_name.size());
        const std::int64_t unit_ns = length_of_unit(trim(unit_name));
        if (!to_number(number) || unit_ns == 0 || unit_ns >= last_unit_ns) {
            return std::nullopt;
        }
        long double units = 0;
        std::from_chars(number.begin(), number.end(), units);
        sum_ns += units * unit_ns;
        last_unit_ns = unit_ns;
    } while (!rest.empty());
    return sum_ns;
}

}  // namespace

std::int64_t parse_duration(std::string_view text) {
    const std::string_view whole = trim(text);
    if (const auto bare = to_number(whole); bare == 0.0) {
        return 0;
    } else if (bare && whole.find_first_of("eE") == std::string_view::npos) {
        throw bad_input("{} needs a unit, such as {}us, {}ms or {}s", quote(text), whole, whole, whole);
    }
    const bool is_negative = whole.starts_with('-');
    const auto size_ns = sum_of_terms(whole.substr(is_negative || whole.starts_with('+') ? 1 : 0));
    if (!size_ns) {
        throw bad_input("{} is not a duration; write a number with ns, us, ms, s, m, h or d, such as 1.5ms or 1h30m",
                        quote(text));
    }
    const long double ns = is_negative ? -*size_ns : *size_ns;
    if (std::fabs(ns) > kLongestDuration) {
        throw bad_input("{} is too long; the limit is {}", quote(text), format_duration(kLongestDuration));
    }
    return std::llround(ns);
}

std::int64_t parse_duration(std::string_view text, std::int64_t min_ns, std::int64_t max_ns) {
    const std::int64_t ns = parse_duration(text);
    if (ns < min_ns || ns > max_ns) {
        throw bad_input("{} is out of range; give {} to {}", quote(text), format_duration(min_ns),
                        format_duration(max_ns));
    }
    return ns;
}

std::string format_duration(std::int64_t ns) {
    const double size = std::fabs(static_cast<double>(ns));
    // 90s reads better than 1.5m, so the units above a second wait for a whole number or for ten of them.
    const auto* unit = std::ranges::find_if(kUnits, [&](const Unit& candidate) {
        const double units = size / static_cast<double>(candidate.ns);
        return units >= 1 && (candidate.ns <= kSecond || ns % candidate.ns == 0 || units >= 10);
    });
    if (unit == kUnits.end()) {
        return "0s";
    }
    return format_decimal(static_cast<double>(ns) / static_cast<double>(unit->ns), 3) + std::string(unit->name);
}

std::tm utc_calendar(std::int64_t unix_ns) noexcept {
    const std::time_t seconds = floor_div(unix_ns, kSecond);
    std::tm calendar{};
    gmtime_r(&seconds, &calendar);
    return calendar;
}

std::string format_time(std::int64_t unix_ns) {
    return format_date_and_second(unix_ns) + "Z";
}

std::string format_precise_time(std::int64_t unix_ns) {
    return fmt::format("{}.{:09}Z", format_date_and_second(unix_ns), floor_mod(unix_ns, kSecond));
}

std::int64_t parse_time(std::string_view text) {
    const auto refusal = [&] {
        return bad_input("{} is not a time from 1970 to 2200 in the form 2026-01-31T09:00:00Z", quote(text));
    };
    constexpr std::string_view kShape = "0000-00-00T00:00:00";
    std::string date_and_second(text.substr(0, kShape.size()));
    // RFC 3339 allows a space for the T, and lower case.
    std::ranges::replace_if(
        date_and_second, [](char c) { return c == ' ' || c == 't'; }, 'T');
    std::tm parts{};
    if (strptime(date_and_second.c_str(), "%Y-%m-%dT%H:%M:%S", &parts) == nullptr || parts.tm_year < 70 ||
        parts.tm_year > 300) {
        throw refusal();
    }
    std::int64_t ns = timegm(&parts) * kSecond;
    // strptime takes short fields and timegm turns 30 February into March, so a real date is one that comes back
    // unchanged.
    if (format_date_and_second(ns) != date_and_second) {
        throw refusal();
    }
    std::string_view rest = text.substr(kShape.size());
    if (rest.size() > 1 && rest[0] == '.' && is_digit(rest[1])) {
        rest.remove_prefix(1);
        for (std::int64_t place = kSecond / 10; !rest.empty() && is_digit(rest[0]); place /= 10) {
            ns += (rest[0] - '0') * place;
            rest.remove_prefix(1);
        }
    }
    if ((has_shape(rest, "+00:00") || has_shape(rest, "-00:00")) && digits_at(rest, 1, 2) < 24 &&
        digits_at(rest, 4, 2) < 60) {
        const std::int64_t offset = digits_at(rest, 1, 2) * kHour + digits_at(rest, 4, 2) * kMinute;
        return rest[0] == '+' ? ns - offset : ns + offset;
    }
    if (rest != "Z" && rest != "z") {
        throw refusal();
    }
    return ns;
}

}  // namespace bc635
