// The time as readers calculate it from a counter, and how one such line follows another.
#pragma once

#include <cstdint>

#include "libbc635/clock/counter.hpp"
#include "libbc635/clock/model.hpp"

namespace bc635 {

/// A line is stale after this long. Nanoseconds times 2^32 must fit in 64 bits until then.
inline constexpr std::int64_t kLineLife = 2 * kSecond;
/// For this long from its start, a line is nowhere earlier than the one before it, so readers may use either.
inline constexpr std::int64_t kHandover = 20 * kMillisecond;

/// The last fields of bc635_time that say anything, laid out as they are there.
struct LineLabel {
    std::uint32_t step_count = 0;
    std::uint8_t status = BC635_STATUS_STALE;
    std::uint8_t source = BC635_SOURCE_HOST;
    std::int8_t leap = 0;
    std::uint8_t reserved = 0;
};

/// What the quick way of reading needs: one cache line.
struct LineCore {
    std::uint64_t start_ticks = 0;
    std::uint64_t plain_ticks = 0;  ///< For this long it is fresh, and no leap second comes.
    std::uint64_t unix_ns = 0;
    std::uint64_t slope = 0;  ///< Nanoseconds a tick, times 2^32.
    std::uint64_t error_ns = 0;
    std::uint64_t error_slope = 0;
    std::uint64_t utc_margin_ns = BC635_ERROR_UNKNOWN;
    LineLabel label;

    /// Only within the line's life.
    bc635_time after(std::uint64_t ticks) const noexcept {
        const std::uint64_t error = error_ns + (ticks * error_slope >> 32);
        return {.unix_ns = static_cast<std::int64_t>(unix_ns + (ticks * slope >> 32)),
                .error_ns = error,
                .utc_error_ns = add_bounds(error, utc_margin_ns),
                .step_count = label.step_count,
                .status = label.status,
                .source = label.source,
                .leap = label.leap};
    }
};

struct ClockLine {
    LineCore core;
    std::uint64_t life_ticks = 0;
    ClockModel model;  ///< What it follows, with the line's step count.

    /// At any count.
    bc635_time at(std::uint64_t ticks) const noexcept;
};

/// Makes each line from the latest model. Where the last line has run ahead, the next goes slower until they meet.
class LineMaker {
public:
    /// `last` is what readers have now, if they have any.
    ClockLine make(const ClockModel& model, const CounterScale& scale, const ClockLine* last);

private:
    std::uint32_t added_steps_ = 0;
};

}  // namespace bc635
