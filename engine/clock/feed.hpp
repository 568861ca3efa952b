#pragma once

#include <memory>

#include "libbc635/base/file.hpp"
#include "libbc635/clock/model.hpp"

namespace bc635 {

/// Where models of a clock come from.
class ClockFeed {
public:
    virtual ~ClockFeed() = default;

    /// The latest. Any thread may call it. A feed without a daemon reads its source here, so call it at least once a
    /// second. A fault of the source or the daemon shows as a stale model.
    virtual ClockModel model() = 0;
};

/// The daemon's clock page; an empty path means the default folders. Throws Error if there is none. A daemon that has
/// ended leaves a stale page behind.
std::unique_ptr<ClockFeed> open_page_feed(const Path& run_folder);

/// The host's own clock, with the kernel's estimate of its error.
std::unique_ptr<ClockFeed> open_host_feed();

}  // namespace bc635
