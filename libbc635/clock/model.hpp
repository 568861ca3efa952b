#pragma once

#include <bc635/bc635.h>
#include <bc635/value.hpp>

#include <cstdint>

namespace bc635 {

/// A bound grows this fast once nothing renews it: as far as two clocks can be out of tune.
inline constexpr double kStaleErrorRate = 500e-6;

struct LeapSecond {
    std::int64_t midnight_ns = 0;  ///< The end of the UTC day that has it.
    std::int64_t sign = 0;         ///< +1 inserts a second, -1 deletes one; 0 if there is none.

    /// The time at which the clock jumps, and by how much.
    std::int64_t due_ns() const noexcept;
    std::int64_t jump_ns() const noexcept;
    /// Takes a time that has run on without regard to the leap, and applies it or announces it.
    void apply(bc635_time& time) const noexcept;
};

/// A source's time as a straight line over CLOCK_MONOTONIC_RAW, which nothing steps or slews.
struct ClockModel {
    std::int64_t raw_ns = 0;
    std::int64_t unix_ns = 0;  ///< At `raw_ns`.
    double gain = 0;           ///< On the raw clock: 1e-6 is one ppm fast.
    double error_ns = 0;       ///< At `raw_ns`.
    double error_rate = 0;     ///< How the bound grows away from there, either way.
    std::int64_t fresh_until_raw_ns = 0;
    std::uint64_t utc_margin_ns = BC635_ERROR_UNKNOWN;  ///< The source's own distance from UTC.
    LeapSecond leap;
    std::uint32_t step_count = 0;
    std::uint8_t status = BC635_STATUS_STALE;
    std::uint8_t source = BC635_SOURCE_HOST;

    bc635_time at(std::int64_t when_raw_ns) const noexcept;
};

/// Rounds up, and gives BC635_ERROR_UNKNOWN for what is too large.
std::uint64_t to_bound(double error_ns) noexcept;

/// Widens both bounds.
void add_error(bc635_time& time, double error_ns) noexcept;

/// For a time that nothing has renewed for this long past its due.
void mark_stale(bc635_time& time, double overdue_ns) noexcept;

constexpr std::uint64_t add_bounds(std::uint64_t one, std::uint64_t other) noexcept {
    return one + other < one ? BC635_ERROR_UNKNOWN : one + other;
}

/// `time`, `unix_ns`, `source`, `status`, `error_ns`, `utc_error_ns`, `step_count` and `leap`.
Value time_to_value(const bc635_time& time);

}  // namespace bc635
