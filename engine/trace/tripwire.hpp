#pragma once

#include <bc635/histogram.hpp>

#include <atomic>
#include <cstdint>

#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// Ends a run at its first sample above a limit. The sampler that takes it stops the trace itself, since any other
/// thread could come after the kernel has overwritten that moment.
class Tripwire {
public:
    /// `trace_switch` is a Tracer's, or empty.
    Tripwire(std::int64_t limit_ns, Fd trace_switch) : limit_ns_(limit_ns), trace_switch_(std::move(trace_switch)) {}

    void offer(std::int64_t latency_ns) noexcept {
        std::int64_t never = kUnbounded;
        if (latency_ns > limit_ns_ && tripped_ns_.compare_exchange_strong(never, now_ns(CLOCK_MONOTONIC)) &&
            trace_switch_) {
            write_all(trace_switch_.get(), "0");
        }
    }

    /// On CLOCK_MONOTONIC; kUnbounded until then.
    std::int64_t tripped_ns() const noexcept { return tripped_ns_.load(std::memory_order_relaxed); }

private:
    std::int64_t limit_ns_;
    Fd trace_switch_;
    std::atomic<std::int64_t> tripped_ns_{kUnbounded};
};

}  // namespace bc635
