#pragma once

#include "daemon/service/service.hpp"
#include "daemon/store/live_run.hpp"
#include "daemon/store/recent_past.hpp"

namespace bc635::daemon {

/// Answers `histogram` requests that have `last`. Slices are joined and encoded on a thread of its own, so that neither
/// the other requests nor the checkpoints wait for that.
class WindowRequests {
public:
    WindowRequests(const Facilities& facilities, const LiveRun& live, const RecentPast& past, const Result& overdue);

    void answer(const Request& request, const Respond& respond);
    void drain() { worker_.drain(); }

private:
    Router& router_;
    const LiveRun& live_;
    const RecentPast& past_;
    const Result& overdue_;
    int waiting_ = 0;
    Worker worker_;
};

}  // namespace bc635::daemon
