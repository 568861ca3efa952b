#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/probes/probe.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

struct TimersProbeOptions {
    std::size_t sleepers = 1000;
    std::int64_t sleeper_period_ns = 100 * kMillisecond;
    std::int64_t tolerance_ns = 5 * kMillisecond;
    bool untraced = false;
};

/// What many sleeping tasks cost one urgent task: alone, beside them, with timer slack, and with the timer service.
/// Throws Error.
Result run_timers_probe(const TimersProbeOptions& own, const ProbeOptions& options, ProbeWatch& watch);

}  // namespace bc635
