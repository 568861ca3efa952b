// Waits that the sampler thread may use. Deadlines are on CLOCK_MONOTONIC_RAW.
#pragma once

#include <cstdint>

#include "driver/card/transport.hpp"

namespace bc635 {

struct Waited {
    Wake wake = Wake::kDeadline;
    bool failed = false;  ///< The descriptor reports an error, and will do so at once from now on.
};

/// Until the descriptor can be read, which counts as the interrupt. It reads nothing.
Waited wait_readable(int fd, std::int64_t deadline_raw_ns) noexcept;
/// Gives kDeadline or kSignal.
Wake wait_until(std::int64_t deadline_raw_ns) noexcept;

}  // namespace bc635
