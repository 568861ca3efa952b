#pragma once

#include "daemon/loop/event_loop.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// Takes connections from a listening socket, which must outlive it. Asio's own would leak them to child processes.
class Acceptor {
public:
    /// `most_in_turn` keeps a flood from holding up the loop. If `admit` throws, that connection is closed.
    Acceptor(EventLoop& loop, int listening, int most_in_turn, std::function<void(Fd)> admit);

private:
    void accept_some();

    int listening_;
    int most_in_turn_;
    std::function<void(Fd)> admit_;
    Watch watch_;
    Timer pause_;
};

}  // namespace bc635::daemon
