#pragma once

#include <cstdint>
#include <memory>

#include "daemon/loop/event_loop.hpp"
#include "daemon/service/router.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

struct Stream;

/// One client. It gets one request answered in each turn of the loop, and is not read while a reply is on its way,
/// so it can neither starve the others nor make replies pile up.
class Connection : public std::enable_shared_from_this<Connection> {
public:
    /// What the server hears from a connection.
    struct Reports {
        Action replying;
        Action ended;
    };

    Connection(EventLoop& loop, Router& router, Fd socket, const Peer& peer, Reports reports);
    ~Connection();

    void await_request();
    /// Reports the end, and nothing after it.
    void close();

    const Peer& peer() const noexcept { return peer_; }
    std::int64_t last_request_ns() const noexcept { return last_request_ns_; }
    /// The size of the reply that the client has not yet taken in full; 0 if there is none.
    std::size_t held_bytes() const noexcept { return reply_ ? reply_->size() : 0; }
    /// Counts the calls since that reply was made.
    int age_reply() noexcept { return ++reply_age_; }

private:
    void serve(std::string_view line, bool too_long);
    void send(ReplyLine reply);

    Router& router_;
    std::unique_ptr<Stream> stream_;
    Peer peer_;
    Reports reports_;

    std::string input_;
    bool input_ended_ = false;
    bool in_long_line_ = false;
    std::int64_t last_request_ns_ = now_ns(CLOCK_MONOTONIC);

    ReplyLine reply_;
    int reply_age_ = 0;
};

}  // namespace bc635::daemon
