#include "daemon/control/connection.hpp"

#include <sys/socket.h>

#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {

Connection::Connection(EventLoop& loop, Router& router, Fd socket, const Peer& peer, Reports reports)
    : loop_(loop),
      router_(router),
      socket_(std::move(socket)),
      watch_(loop, socket_.get()),
      peer_(peer),
      reports_(std::move(reports)),
      lines_(kLongestRequest),
      last_request_ns_(now_ns(CLOCK_MONOTONIC)) {}

Action Connection::later(void (Connection::*step)()) {
    return [weak = weak_from_this(), step] {
        if (const auto self = weak.lock()) {
            ((*self).*step)();
        }
    };
}

void Connection::await_request() {
    if (lines_.has_line()) {
        loop_.post(later(&Connection::serve_request));
    } else if (input_ended_) {
        reports_.ended();
    } else {
        watch_.when_readable(later(&Connection::receive));
    }
}

void Connection::receive() {
    std::array<char, 4096> chunk;
    const ssize_t got = recv(socket_.get(), chunk.data(), chunk.size(), 0);
    if (got > 0) {
        lines_.feed({chunk.data(), static_cast<std::size_t>(got)});
    } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
        lines_.finish();
        input_ended_ = true;
    }
    serve_request();
}

void Connection::serve_request() {
    const auto line = lines_.take();
    if (!line) {
        await_request();
        return;
    }
    last_request_ns_ = now_ns(CLOCK_MONOTONIC);
    const Respond respond = [weak = weak_from_this()](ReplyLine reply) {
        if (const auto self = weak.lock()) {
            self->reply_ = std::move(reply);
            self->sent_ = 0;
            self->reply_age_ = 0;
            self->send_rest();
        }
    };
    if (line->too_long) {
        respond(refusal_line(refusal::kBadRequest,
                             fmt::format("the request is longer than the limit of {} KiB", kLongestRequest >> 10)));
    } else {
        router_.handle(line->text, peer_, respond);
    }
}

void Connection::send_rest() {
    const ssize_t sent = send(socket_.get(), reply_->data() + sent_, reply_->size() - sent_, MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) {
        reports_.ended();
        return;
    }
    sent_ += std::max<ssize_t>(sent, 0);
    if (sent_ < reply_->size()) {
        watch_.when_writable(later(&Connection::send_rest));
        reports_.stalled();
        return;
    }
    reply_.reset();
    await_request();
}

}  // namespace bc635::daemon
