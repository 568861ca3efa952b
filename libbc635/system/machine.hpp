#pragma once

#include <bc635/value.hpp>

#include "libbc635/base/file.hpp"

namespace bc635 {

/// The machine's part of a result's conditions. The governor is that of the given CPU.
Value machine_conditions(int cpu, const Path& sysfs = "/sys", const Path& procfs = "/proc");

}  // namespace bc635
