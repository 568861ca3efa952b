#include "daemon/control/connection.hpp"

#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>

#include "daemon/loop/stream.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {

Connection::Connection(EventLoop& loop, Router& router, Fd socket, const Peer& peer, Reports reports)
    : router_(router),
      stream_(std::make_unique<Stream>(loop, std::move(socket))),
      peer_(peer),
      reports_(std::move(reports)) {}

Connection::~Connection() = default;

void Connection::close() {
    if (stream_->is_open()) {
        const auto alive = shared_from_this();
        stream_->close();
        reports_.ended();
    }
}

void Connection::await_request() {
    if (input_ended_) {
        close();
        return;
    }
    const auto on_read = [this, alive = shared_from_this()](const boost::system::error_code& error, std::size_t size) {
        const bool too_long = error == boost::asio::error::not_found;
        input_ended_ = error && !too_long;
        if (input_.empty() || !stream_->is_open()) {
            close();
            return;
        }
        // A last line needs no newline. The rest is a new string, so that one long line leaves no large buffer behind.
        const std::string received = std::exchange(input_, error ? "" : input_.substr(size));
        serve({received.data(), error ? received.size() : size - 1}, too_long);
    };
    boost::asio::async_read_until(*stream_, boost::asio::dynamic_buffer(input_, kLongestRequest + 1), '\n', on_read);
}

void Connection::serve(std::string_view line, bool too_long) {
    if (std::exchange(in_long_line_, too_long)) {
        await_request();  // Its start was refused.
        return;
    }
    last_request_ns_ = now_ns(CLOCK_MONOTONIC);
    if (too_long) {
        send(refusal_line(refusal::kBadRequest,
                          fmt::format("the request is longer than the limit of {} KiB", kLongestRequest >> 10)));
        return;
    }
    router_.handle(line, peer_, [weak = weak_from_this()](ReplyLine reply) {
        if (const auto self = weak.lock(); self && self->stream_->is_open()) {
            self->send(std::move(reply));
        }
    });
}

void Connection::send(ReplyLine reply) {
    reply_ = std::move(reply);
    reply_age_ = 0;
    reports_.replying();
    const auto on_sent = [this, alive = shared_from_this()](const boost::system::error_code& error, std::size_t) {
        reply_.reset();
        input_ended_ = input_ended_ || error;
        await_request();
    };
    boost::asio::async_write(*stream_, boost::asio::buffer(*reply_), on_sent);
}

}  // namespace bc635::daemon
