// Asking the kernel for real-time conditions, and explaining a refusal.
#pragma once

#include <sched.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// What decides whether this process may have a real-time policy and locked memory.
struct Privileges {
    bool cap_sys_nice = false;
    bool cap_ipc_lock = false;
    bool in_user_namespace = false;  ///< Capabilities held only there count for neither.
    std::uint64_t priority_limit = 0;
    std::uint64_t lock_limit_bytes = 0;

    static Privileges read(const Path& procfs = "/proc");

    /// If this holds and the kernel still refuses, the cgroup is the cause.
    bool allow_priority(int priority) const noexcept {
        return (cap_sys_nice && !in_user_namespace) || priority_limit >= static_cast<std::uint64_t>(priority);
    }
};

/// Whether the calling process has the capability, numbered as in <linux/capability.h>.
bool has_capability(int capability, const Path& procfs = "/proc");

constexpr bool is_realtime_policy(int policy) noexcept {
    return policy == SCHED_FIFO || policy == SCHED_RR;
}
/// "fifo", "rr", "batch", "idle" or "other".
const char* name_of_policy(int policy) noexcept;

/// Gives the calling thread the policy at the priority, or at the highest that its limit allows, and returns what it
/// got. At 0, a real-time policy gives way to the ordinary one.
int request_priority(int priority, int policy = SCHED_FIFO) noexcept;
std::string explain_priority_denial(int wanted, int granted, const Privileges& privileges);

/// Real-time tasks that have run for `runtime_ns` of a CPU's `period_ns` are stopped for the rest of it.
struct RealtimeBudget {
    std::int64_t runtime_ns = 0;
    std::int64_t period_ns = 0;

    /// The one that sched_rt_runtime_us sets, if any. `KernelSetup::throttling` knows what really applies.
    static std::optional<RealtimeBudget> read(const Path& procfs = "/proc");

    std::int64_t pause_ns() const noexcept { return period_ns - runtime_ns; }
    /// Whether a thread that was busy for so long came near the budget.
    bool is_near(std::int64_t busy_ns, std::int64_t elapsed_ns) const noexcept;
};

enum class MemoryLock { kNone, kSamplers, kAll };

/// Faults in and locks the given memory and the program's code, and locks whatever else the process has touched.
/// Later mappings stay unlocked, so that a lock limit can never make an allocation fail.
MemoryLock lock_memory(const std::vector<std::span<const std::byte>>& sampler_memory);
std::string explain_lock_denial(MemoryLock granted, const Privileges& privileges);

/// Keeps every CPU out of idle states that take longer to leave, while the descriptor is open.
/// On failure it is empty and errno is set.
Fd limit_idle_states(std::int64_t limit_ns, const Path& device = "/dev/cpu_dma_latency");
std::string explain_idle_denial(int error_number);

}  // namespace bc635
