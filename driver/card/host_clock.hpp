#pragma once

#include <cstdint>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// The host's time as the driver sees it. Tests replace it, and so run on virtual time.
class HostClock {
public:
    virtual ~HostClock() = default;

    /// CLOCK_MONOTONIC_RAW, which nothing steps or slews.
    virtual std::int64_t raw_ns() noexcept { return now_ns(CLOCK_MONOTONIC_RAW); }
    /// May return early.
    virtual void sleep(std::int64_t duration_ns) noexcept {
        const timespec duration = to_timespec(duration_ns);
        nanosleep(&duration, nullptr);
    }
};

/// This machine's own.
inline HostClock& real_host_clock() noexcept {
    static HostClock clock;
    return clock;
}

}  // namespace bc635
