#pragma once

#include <memory>

#include "libbc635/measure/options.hpp"
#include "libbc635/measure/source.hpp"

namespace bc635 {

/// Opens the source that the options name, ready to give alarms. Throws Error, saying why it cannot be used.
std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options);

}  // namespace bc635
