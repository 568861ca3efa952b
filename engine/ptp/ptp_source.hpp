#pragma once

#include <memory>

#include "engine/clock/feed.hpp"
#include "engine/measure/options.hpp"
#include "engine/measure/source.hpp"
#include "engine/ptp/ptp_device.hpp"

namespace bc635 {

/// Turns the pulse on, if it is off, until the source is destroyed. A clock that has no alarm gives no samples.
/// Throws Error.
std::unique_ptr<AlarmSource> open_ptp_source(const PtpDevice& device, const MeasureOptions& options,
                                             const SystemRoots& roots);

/// Its time alone. Throws Error.
std::unique_ptr<ClockFeed> open_ptp_feed(const PtpDevice& device, const MeasureOptions& options);

}  // namespace bc635
