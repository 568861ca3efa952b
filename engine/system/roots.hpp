#pragma once

#include "libbc635/base/file.hpp"

namespace bc635 {

/// Where the kernel's files are. Tests give trees of their own.
struct SystemRoots {
    Path sysfs = "/sys";
    Path procfs = "/proc";
    Path dev = "/dev";
};

}  // namespace bc635
