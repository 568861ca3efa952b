#pragma once

#include <memory>

#include "driver/pci/discovery.hpp"
#include "libbc635/measure/options.hpp"
#include "libbc635/measure/source.hpp"

namespace bc635 {

/// Opens the source that the options name, ready to give alarms. Throws Error, saying why it cannot be used.
std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options, const SystemRoots& roots = {});

}  // namespace bc635
