#pragma once

#include "cli/common/measuring_run.hpp"
#include "cli/cyclictest/flags.hpp"

namespace bc635::cli {

/// The threads that cyclictest 2.4 would start, without their taps. Warns of the flags that others override, and throws
/// Error for those that cannot work together or on this machine.
RunPlan plan_cyclictest(const CyclictestFlags& flags);

}  // namespace bc635::cli
