#pragma once

#include <cstdint>
#include <optional>

#include "engine/probes/probe.hpp"

namespace bc635 {

struct CacheOptions {
    std::optional<std::uint64_t> evicted_bytes;
};

/// The default period. It goes by the size, so that runs are alike, unless this machine is too slow for that.
std::int64_t period_for_eviction(std::uint64_t bytes, std::int64_t cost_ns);

/// Interrupt latency with warm caches and with cold, on one CPU after another. Throws Error.
Result probe_cache(const ProbeOptions& options, const CacheOptions& cache, ProbeWatch& watch);

}  // namespace bc635
