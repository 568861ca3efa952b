// Advice that differs with the processor and the distribution.
#pragma once

#include <string>

#include "engine/system/roots.hpp"

namespace bc635 {

/// The shell command, for root, that installs a PREEMPT_RT kernel; empty if none is known to suit this machine.
/// os-release is looked for beside procfs.
std::string realtime_kernel_command(const SystemRoots& roots);

/// How to turn the IOMMU on, as a clause.
std::string iommu_advice(const SystemRoots& roots);

}  // namespace bc635
