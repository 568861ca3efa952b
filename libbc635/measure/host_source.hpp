#pragma once

#include <memory>

#include "libbc635/measure/options.hpp"
#include "libbc635/measure/source.hpp"

namespace bc635 {

/// This machine's own timer interrupt, on each measured CPU. Throws Error for options that only a card has.
std::unique_ptr<AlarmSource> open_host_source(const MeasureOptions& options);

}  // namespace bc635
