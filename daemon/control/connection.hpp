#pragma once

#include <cstdint>
#include <memory>

#include "daemon/control/line_buffer.hpp"
#include "daemon/loop/event_loop.hpp"
#include "daemon/service/router.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// One client. It gets one request answered in each turn of the loop, and is not read while a reply is on its way,
/// so it can neither starve the others nor make replies pile up.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    /// What the server hears from a connection.
    struct Reports {
        Action stalled;  ///< The socket would not take a whole reply.
        Action ended;    ///< The connection may be destroyed.
    };

    Connection(EventLoop& loop, Router& router, Fd socket, const Peer& peer, Reports reports);

    void start() { await_request(); }

    const Peer& peer() const noexcept { return peer_; }
    std::int64_t last_request_ns() const noexcept { return last_request_ns_; }
    /// The size of the reply that the client has not yet taken in full; 0 if there is none.
    std::size_t held_bytes() const noexcept { return reply_ ? reply_->size() : 0; }
    /// Counts the calls since that reply was made.
    int age_reply() noexcept { return ++reply_age_; }

private:
    void await_request();
    void receive();
    void serve_request();
    void send_rest();
    /// The step as an action that keeps the connection alive while it runs, and does nothing once that is gone.
    Action later(void (Connection::*step)());

    EventLoop& loop_;
    Router& router_;
    Fd socket_;
    Watch watch_;
    Peer peer_;
    Reports reports_;

    LineBuffer lines_;
    bool input_ended_ = false;
    std::int64_t last_request_ns_;

    ReplyLine reply_;
    std::size_t sent_ = 0;
    int reply_age_ = 0;
};

}  // namespace bc635::daemon
