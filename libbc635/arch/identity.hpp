// Which processor this is, and whether it is a real one. x86 says both in /proc/cpuinfo; arm64 says neither.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// That of these CPUs. If they are of several kinds, each is named.
std::optional<std::string> cpu_model(const std::vector<int>& cpus, const Path& procfs, const Path& sysfs);

/// Nothing if neither the processor nor the firmware says.
std::optional<bool> is_virtual_machine(const Path& procfs, const Path& sysfs);

}  // namespace bc635
