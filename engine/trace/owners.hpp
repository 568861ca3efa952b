#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/trace/analysis.hpp"
#include "engine/trace/owner_log.hpp"
#include "libbc635/base/scheduling.hpp"

namespace bc635 {

/// What one CPU's trace does not hold. Each gives nothing for what it does not know.
struct OwnerSources {
    std::function<std::string(std::uint64_t address)> function_name;
    std::function<std::string(int pid)> traced_name;  ///< With which it last left this CPU.
    std::function<std::string(int pid)> name_now;
    std::function<std::optional<TaskScheduling>(int pid)> scheduling_now;
    /// The logs of all CPUs, read up to that time at least.
    std::function<std::vector<const OwnerLog*>(std::int64_t time_ns)> all_logs;
    bool traces_ipi_sends = true;  ///< From Linux 6.4.
    int sampler = -1;              ///< The thread whose alarm was late.
};

/// Gives a cause its owner, policy and priority, where they are certain. `events` and `log` are of its CPU.
void add_owner(Cause& cause, std::span<const Stint> stints, std::span<const TraceEvent> events, const OwnerLog& log,
               const OwnerSources& sources);

}  // namespace bc635
