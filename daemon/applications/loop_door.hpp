#pragma once

#include <list>

#include "daemon/applications/program.hpp"
#include "daemon/control/listening_socket.hpp"
#include "daemon/loop/acceptor.hpp"

namespace bc635::daemon {

/// The socket on which programs offer their loops. It passes on the offers that are well formed.
class LoopDoor {
public:
    using Admit = std::function<void(Program)>;
    /// With the error number that the program is to get.
    using Refuse = std::function<void(const Program&, int error_number)>;

    /// Throws Error.
    LoopDoor(EventLoop& loop, const Path& run_folder, Admit admit, Refuse refuse);

private:
    /// A connection that has not made its offer yet.
    struct Caller {
        Caller(EventLoop& loop, Fd socket, Peer peer);

        Program program;
        std::optional<Watch> watch;
        Timer patience;
    };

    void greet(Fd socket);
    void hear(std::list<Caller>::iterator caller);

    EventLoop& loop_;
    Admit admit_;
    Refuse refuse_;
    ListeningSocket socket_;
    std::list<Caller> callers_;
    Acceptor acceptor_;
};

}  // namespace bc635::daemon
