#pragma once

#include <cstdint>

namespace bc635 {

/// The host's time as the driver sees it. Tests replace it, and so run on virtual time.
class HostClock {
public:
    virtual ~HostClock() = default;

    /// CLOCK_MONOTONIC_RAW, which nothing steps or slews.
    virtual std::int64_t raw_ns() noexcept = 0;
    /// May return early.
    virtual void sleep(std::int64_t duration_ns) noexcept = 0;
};

/// This machine's own.
HostClock& real_host_clock() noexcept;

}  // namespace bc635
