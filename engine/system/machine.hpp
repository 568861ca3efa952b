#pragma once

#include <bc635/value.hpp>

#include <optional>
#include <vector>

#include "engine/system/kernel_setup.hpp"
#include "libbc635/arch/identity.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// The machine as a run on these CPUs meets it.
class MachineState {
public:
    explicit MachineState(std::vector<int> cpus, Path sysfs = "/sys", Path procfs = "/proc");

    /// Its part of a result's conditions. What can change without a reboot is read afresh, and keeps its last value
    /// while it cannot be read. The governor is that of the first CPU.
    const Value& conditions();
    Throttling throttling() const { return kernel_.throttling(cpus_); }

private:
    std::vector<int> cpus_;
    Path sysfs_;
    Path procfs_;
    KernelSetup kernel_;
    Value conditions_;
};

}  // namespace bc635
