#pragma once

#include <bc635/timers.h>

#include <cstdint>

namespace bc635::timers {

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

}  // namespace bc635::timers
