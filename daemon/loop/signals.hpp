#pragma once

#include <functional>
#include <vector>

#include "daemon/loop/event_loop.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// Brings signals to the event loop. Make it before any thread starts: threads inherit its mask, so that none of these
/// signals interrupts a sampler.
class Signals {
public:
    Signals(EventLoop& loop, const std::vector<int>& numbers, std::function<void(int)> handler);

private:
    void receive();

    std::function<void(int)> handler_;
    Fd signals_;
    Watch watch_;
};

}  // namespace bc635::daemon
