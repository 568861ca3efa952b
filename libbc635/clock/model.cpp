#include "libbc635/clock/model.hpp"

#include <array>
#include <cmath>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

Value bound_to_value(std::uint64_t bound_ns) {
    return bound_ns > INT64_MAX ? Value() : Value(bound_ns);
}

}  // namespace

std::int64_t LeapSecond::due_ns() const noexcept {
    return sign > 0 ? midnight_ns : midnight_ns - kSecond;
}

std::int64_t LeapSecond::jump_ns() const noexcept {
    return -sign * kSecond;
}

void LeapSecond::apply(bc635_time& time) const noexcept {
    time.leap = 0;
    if (sign != 0 && time.unix_ns >= due_ns()) {
        time.unix_ns += jump_ns();
        ++time.step_count;
    } else if (time.unix_ns >= midnight_ns - kDay) {
        time.leap = static_cast<std::int8_t>(sign);
    }
}

bc635_time ClockModel::at(std::int64_t when_raw_ns) const noexcept {
    const std::int64_t age_ns = when_raw_ns - raw_ns;
    const auto age = static_cast<double>(age_ns);
    bc635_time time{.unix_ns = unix_ns + age_ns + std::llround(age * gain),
                    .utc_error_ns = utc_margin_ns,
                    .step_count = step_count,
                    .status = status,
                    .source = source};
    add_error(time, error_ns + std::abs(age) * error_rate);
    if (when_raw_ns > fresh_until_raw_ns) {
        mark_stale(time, static_cast<double>(when_raw_ns - fresh_until_raw_ns));
    }
    leap.apply(time);
    return time;
}

std::uint64_t to_bound(double error_ns) noexcept {
    return error_ns >= 0 && error_ns < 0x1p63 ? static_cast<std::uint64_t>(std::ceil(error_ns)) : BC635_ERROR_UNKNOWN;
}

void add_error(bc635_time& time, double error_ns) noexcept {
    time.error_ns = add_bounds(time.error_ns, to_bound(error_ns));
    time.utc_error_ns = add_bounds(time.utc_error_ns, to_bound(error_ns));
}

void mark_stale(bc635_time& time, double overdue_ns) noexcept {
    time.status = BC635_STATUS_STALE;
    time.utc_error_ns = BC635_ERROR_UNKNOWN;
    add_error(time, overdue_ns * kStaleErrorRate);
}

Value time_to_value(const bc635_time& time) {
    return Value::Object{{"time", format_precise_time(time.unix_ns)},
                         {"unix_ns", time.unix_ns},
                         {"source", bc635_source_name(time.source)},
                         {"status", bc635_status_name(time.status)},
                         {"error_ns", bound_to_value(time.error_ns)},
                         {"utc_error_ns", bound_to_value(time.utc_error_ns)},
                         {"step_count", time.step_count},
                         {"leap", time.leap}};
}

}  // namespace bc635

const char* bc635_status_name(int status) {
    constexpr std::array kNames{"locked", "holdover", "unsynchronised", "stale"};
    return status >= 0 && status < std::ssize(kNames) ? kNames[status] : "unknown";
}

const char* bc635_source_name(int source) {
    constexpr std::array kNames{"host", "card", "simulated", "ptp"};
    return source >= 0 && source < std::ssize(kNames) ? kNames[source] : "unknown";
}
