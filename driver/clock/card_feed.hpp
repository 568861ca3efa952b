#pragma once

#include <memory>

#include "driver/pci/discovery.hpp"
#include "engine/clock/feed.hpp"
#include "engine/measure/options.hpp"

namespace bc635 {

/// Time without a daemon, by `source`, `device` and the `sim_` options. It owns the card while it lives, and changes
/// nothing on it. `host`, or `auto` with no card, gives the host's clock. Throws Error.
std::unique_ptr<ClockFeed> open_clock_feed(const MeasureOptions& options, const SystemRoots& roots = {});

/// The page of the daemon in `run_folder`, if one runs and the options name no source or device; otherwise as above.
std::unique_ptr<ClockFeed> open_page_or_own_feed(const Path& run_folder, const MeasureOptions& options);

}  // namespace bc635
