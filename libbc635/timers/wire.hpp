// What passes on the timer socket, a Unix stream, in the machine's byte order. The client sends a Hello and then
// Orders; the service sends a Welcome and then the ids of timers that are due. Room is reserved in the Hello, so an
// Order needs no answer, and the descriptor is readable only for wake-ups.
#pragma once

#include <bc635/timers.h>

#include <cstddef>
#include <cstdint>

namespace bc635::timers {

inline constexpr const char* kTimerSocketName = "timers.sock";
inline constexpr std::uint32_t kWireVersion = 1;

using TimerId = std::uint64_t;

/// Few enough for the kernel to queue them all or none, however small the socket's buffer.
inline constexpr std::size_t kIdsPerWrite = 128;

/// When a timer is due, on the monotonic clock.
struct Timing {
    std::int64_t due_ns = 0;
    std::int64_t period_ns = 0;  ///< 0 for a one-shot.
    std::int64_t tolerance_ns = 0;

    std::int64_t latest_ns() const noexcept { return due_ns + tolerance_ns; }

    /// The limits also keep every sum within 64 bits.
    bool valid(std::int64_t now) const noexcept {
        constexpr std::int64_t kSpan = BC635_TIMERS_MAX_SPAN_NS;
        const bool periodic = period_ns >= BC635_TIMERS_MIN_PERIOD_NS && period_ns <= kSpan && tolerance_ns < period_ns;
        return due_ns >= 0 && due_ns <= now + kSpan && tolerance_ns >= 0 && tolerance_ns <= kSpan &&
               (period_ns == 0 || periodic);
    }

    /// Moves a timer that is due to its first period after `now`, and returns how many it passed over.
    std::uint64_t advance(std::int64_t now) noexcept {
        const std::int64_t overruns = period_ns == 0 ? 0 : (now - due_ns) / period_ns;
        due_ns += (overruns + 1) * period_ns;
        return overruns;
    }
};

struct Hello {
    std::uint32_t version = kWireVersion;
    std::uint32_t capacity = 0;
};

struct Welcome {
    std::uint32_t version = kWireVersion;
    std::int32_t error_number = 0;
    std::int64_t now_ns = 0;  ///< Shows whether both ends have the same clock.
};

struct Order {
    enum class Kind : std::uint64_t { kAdd = 1, kCancel = 2 };

    Kind kind = Kind::kAdd;
    TimerId id = 0;
    Timing timing;
};

static_assert(sizeof(Hello) == 8 && sizeof(Welcome) == 16 && sizeof(Order) == 40);

}  // namespace bc635::timers
