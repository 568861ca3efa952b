// What all probes share. A probe is a function from ProbeOptions and a ProbeWatch to a Result.
#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/measure/options.hpp"
#include "engine/system/realtime_grants.hpp"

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

}  // namespace bc635
