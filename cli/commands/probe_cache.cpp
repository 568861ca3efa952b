#include <memory>

#include "cli/commands/probe.hpp"
#include "engine/probes/cache.hpp"
#include "engine/probes/cache_evictor.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

Probe cache_probe() {
    const auto cache = std::make_shared<CacheOptions>();
    const auto set_size = [cache](std::string_view text) {
        cache->evicted_bytes = parse_size(text, 4U << 10, kMostEvictedBytes);
    };
    return {
        .name = "cache",
        .help = "Interrupt latency with warm caches and with cold",
        .default_duration_ns = 20 * kSecond,
        .settings = {{"evict", "SIZE", "How much to read before a cold alarm; twice the largest cache by default",
                      set_size}},
        .measure_flags = {"source", "device", "alarm", "period", "phase", "sim-offset", "sim-drift-ppm"},
        .run = [cache](const ProbeOptions& options, ProbeWatch& watch) { return probe_cache(options, *cache, watch); }};
}

}  // namespace bc635::cli
