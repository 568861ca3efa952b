#pragma once

#include <bc635/spikes.hpp>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// Writes to the user's own trace: the top-level one.
class TraceMarker {
public:
    /// Throws Error, with the reason and the fix.
    TraceMarker();

    /// Throws Error if that trace is off. `end_ns` is the spike's time on CLOCK_MONOTONIC.
    void mark(const Spike& spike, std::int64_t end_ns) const;

private:
    Fd file_;
};

}  // namespace bc635
