#pragma once

#include "libbc635/base/file.hpp"

namespace bc635 {

inline constexpr const char* kTracefsMountPoint = "/sys/kernel/tracing";

/// The machine's mount if there is one. Otherwise a mount that is attached nowhere, and goes with its descriptor.
/// Throws Error, with the fix.
Fd open_tracefs();

}  // namespace bc635
