// The time as readers calculate it from a counter, and how one such line follows another.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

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
    std::uint64_t label = std::bit_cast<std::uint64_t>(LineLabel{});

    /// Only within the line's life. It writes whole words in place: a time that is built apart and then copied makes
    /// the CPU wait for its own narrow stores, which doubles the cost of a read.
    void fill(std::uint64_t ticks, bc635_time& time) const noexcept {
        constexpr std::size_t kLabelAt = offsetof(bc635_time, step_count);
        constexpr std::size_t kRestAt = kLabelAt + sizeof label;
        char* const bytes = reinterpret_cast<char*>(&time);
        const std::uint64_t error = error_ns + (ticks * error_slope >> 32);
        time.unix_ns = static_cast<std::int64_t>(unix_ns + (ticks * slope >> 32));
        time.error_ns = error;
        time.utc_error_ns = add_bounds(error, utc_margin_ns);
        std::memcpy(bytes + kLabelAt, &label, sizeof label);
        std::memset(bytes + kRestAt, 0, sizeof time - kRestAt);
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
    LineMaker() = default;
    explicit LineMaker(std::uint32_t earlier_steps) : added_steps_(earlier_steps) {}

    /// `last` is what readers have now, if they have any.
    ClockLine make(const ClockModel& model, const CounterScale& scale, const ClockLine* last);

private:
    std::uint32_t added_steps_ = 0;
};

}  // namespace bc635
