// How the running kernel was built, booted and tuned.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/system/realtime.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// What stops real-time tasks that keep a CPU busy.
struct Throttling {
    std::optional<RealtimeBudget> sysctl;       ///< sched_rt_runtime_us, unless this kernel is known to ignore it.
    std::optional<RealtimeBudget> fair_server;  ///< It stops them only while an ordinary task waits.
    bool fair_server_assumed = false;           ///< Its setting cannot be read, so this is the kernel's default.

    /// The commands that end it.
    std::string remedy() const;
    /// A warning if a real-time thread that was busy for so long came near a budget.
    std::optional<std::string> warn_if_near(std::int64_t busy_ns, std::int64_t elapsed_ns) const;
};

/// The time that a CPU reserves for ordinary tasks, from Linux 6.12. A runtime of 0 turns that off.
struct FairServer {
    std::int64_t runtime_ns = 0;
    std::int64_t period_ns = 0;
};

/// Those of the kernel's command line that bear on latency. Sorted, since only the order of repeats matters to the
/// kernel. It takes a dash in a name for an underscore.
std::vector<std::string> latency_parameters(std::string_view command_line);

/// debugfs is looked for at kernel/debug in sysfs, and the kernel's configuration in `boot` beside procfs.
class KernelSetup {
public:
    explicit KernelSetup(const Path& sysfs = "/sys", Path procfs = "/proc");

    /// Those that bear on latency, by name, with spaces between. Never the others, since they can hold secrets.
    std::optional<std::string> parameters() const;

    bool is_realtime() const;
    /// Whether the preemption mode can be chosen at boot, and switched later.
    bool is_dynamic() const;
    /// none, voluntary, full or lazy. The mode at boot is known to any user, from the command line or the
    /// configuration. The active mode of a dynamic kernel is only in debugfs, which takes root and no lockdown.
    std::optional<std::string> boot_preemption() const;
    std::optional<std::string> active_preemption() const;

    /// The one that takes the largest share of any of these CPUs. Nothing if debugfs does not tell.
    std::optional<FairServer> fair_server(const std::vector<int>& cpus) const;
    Throttling throttling(const std::vector<int>& cpus) const;

private:
    bool built_with(std::string_view option) const;

    Path scheduler_;
    Path procfs_;
    std::string release_;
    std::string version_;
    std::optional<std::vector<std::string>> parameters_;
    std::vector<std::string> options_;  ///< Those of interest that are set. Empty without a configuration.
};

}  // namespace bc635
