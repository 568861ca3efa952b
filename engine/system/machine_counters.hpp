#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// What a hypervisor and the firmware took from the measured CPUs.
class MachineCounters {
public:
    explicit MachineCounters(std::vector<int> cpus, const Path& sysfs = "/sys", Path procfs = "/proc");

    /// The conditions `steal_ns`, summed over the CPUs, and `smi_count`, since construction. Null where unknown.
    Value totals() const;

    /// Since the boot, in steps of 10 ms, of each measured CPU for which a hypervisor reports any.
    std::map<int, std::int64_t> steal_by_cpu_ns() const;
    /// Since construction.
    std::optional<std::uint64_t> smi_count() const;

private:
    std::map<int, std::int64_t> read_steal_ns() const;
    std::optional<std::int64_t> steal_since_boot_ns() const;

    std::vector<int> cpus_;
    Path procfs_;
    bool is_guest_;
    std::optional<std::int64_t> steal_at_start_ns_;
    Fd smi_counter_;
};

}  // namespace bc635
