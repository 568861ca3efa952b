#pragma once

#include <memory>

#include "engine/measure/options.hpp"
#include "engine/measure/source.hpp"

namespace bc635 {

/// This machine's own timer interrupt, on each measured CPU.
std::unique_ptr<AlarmSource> open_host_source(const MeasureOptions& options);

}  // namespace bc635
