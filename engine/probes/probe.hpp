// The probes. Each is a function from options and a ProbeWatch to a Result, and throws Error.
#pragma once

#include <bc635/result.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/measure/options.hpp"
#include "engine/system/realtime_grants.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

struct ProbeOptions {
    /// Every probe heeds `cpus`, `priority`, `idle_limit_ns`, `label` and `strict`.
    MeasureOptions measure{.idle_limit_ns = 0};
    std::int64_t duration_ns = 0;  ///< Of the whole run, all cases together.
};

/// A probe's link to whoever runs it. All calls come from the thread that called the probe.
class ProbeWatch {
public:
    virtual ~ProbeWatch() = default;

    /// Once, when the run begins: what it does, and the warnings so far.
    virtual void begin(std::string_view what, const std::vector<std::string>& warnings) = 0;
    /// Waits that long at most. True if the run is to end now, with the result so far.
    virtual bool wait(std::int64_t timeout_ns) = 0;
    /// One short line on how the run is going.
    virtual void progress(std::string_view text) = 0;
    /// At least every 5 s, where a pause does least harm. The watch may ask for the result so far, and save it.
    virtual void offer(const std::function<Result()>& so_far) = 0;
};

/// For a probe that measures one CPU at a time: those that were named, or else the last that is allowed.
/// Throws Error for one that cannot be used, before any has had its turn.
std::vector<int> cpus_to_take_in_turn(const ProbeOptions& options);

/// A result of this kind from the host, started now, with the machine's conditions and those granted.
/// Throws Error if the options are strict and something was denied.
Result begin_probe_result(std::string kind, const ProbeOptions& options, const std::vector<int>& cpus,
                          const RealtimeGrants& grants);

struct NoiseOptions {
    std::int64_t threshold_ns = 500;  ///< A pass that is this much longer than the quickest has a gap.
    std::optional<int> project_hz;
    bool no_trace = false;
};

/// The time that a busy loop loses on each CPU, and to whom.
Result probe_noise(const ProbeOptions& options, const NoiseOptions& noise, ProbeWatch& watch);

inline constexpr std::uint64_t kMostEvictedBytes = std::uint64_t{2} << 30;

struct CacheOptions {
    std::optional<std::uint64_t> evicted_bytes;
};

/// The default period. It goes by the size, so that runs are alike, unless this machine is too slow for that.
std::int64_t period_for_eviction(std::uint64_t bytes, std::int64_t cost_ns);

/// Interrupt latency with warm caches and with cold, on one CPU after another.
Result probe_cache(const ProbeOptions& options, const CacheOptions& cache, ProbeWatch& watch);

inline constexpr int kMostSwitchTasks = 256;
inline constexpr std::uint64_t kLargestWorkingSet = 64U << 20;

struct SwitchOptions {
    int tasks = 2;
    bool processes = false;
    std::uint64_t working_set_bytes = 0;  ///< Of each task.
};

/// The cost of a context switch by yield, futex and pipe, on one CPU after another.
Result probe_switch(const ProbeOptions& options, const SwitchOptions& ring, ProbeWatch& watch);

struct TimersProbeOptions {
    std::size_t sleepers = 1000;
    std::int64_t sleeper_period_ns = 100 * kMillisecond;
    std::int64_t tolerance_ns = 5 * kMillisecond;
    bool untraced = false;
};

/// What many sleeping tasks cost one urgent task: alone, beside them, with timer slack, and with the timer service.
Result probe_timers(const ProbeOptions& options, const TimersProbeOptions& own, ProbeWatch& watch);

}  // namespace bc635
