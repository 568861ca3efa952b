#pragma once

#include <thread>

#include "daemon/control/listening_socket.hpp"
#include "daemon/service/service.hpp"
#include "engine/timers/dispatcher.hpp"

namespace bc635::daemon {

/// Hosts the timer service on a thread of its own, so that no request on the control socket delays a wake-up.
class TimerService final : public Service {
public:
    /// The priority is SCHED_FIFO's, or 0 for an ordinary thread.
    TimerService(const Facilities& facilities, int priority, bool strict);

    /// Throws Error, having changed nothing, if it is strict and the priority is denied.
    void reconfigure(int priority, bool strict);

    void add_status(Value& status) override;
    void stop() override { thread_ = {}; }

private:
    ListeningSocket listener_;
    timers::Dispatcher dispatcher_;
    std::jthread thread_;
    int priority_ = 0;
    std::string denial_;
};

}  // namespace bc635::daemon
