#include "daemon/metrics/http_server.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <array>

#include "daemon/log/log.hpp"
#include "daemon/metrics/http_request.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::daemon {
namespace {

/// Empty, with errno set, on failure.
Fd listen_on(const TcpAddress& address) {
    Fd listening(socket(address.storage.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    // Without SO_REUSEADDR, a restart would have to wait a minute for the last scrape's connection to be forgotten.
    if (listening && setsockopt(listening.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(listening.get(), reinterpret_cast<const sockaddr*>(&address.storage), address.size) == 0 &&
        ::listen(listening.get(), SOMAXCONN) == 0) {
        return listening;
    }
    const int cause = errno;
    listening = {};
    errno = cause;
    return {};
}

Error listen_error(const TcpAddress& address, int cause) {
    const char* fix = cause == EADDRINUSE      ? "stop the program that has it, or choose another port"
                      : cause == EADDRNOTAVAIL ? "give an address that this machine has, or 0.0.0.0 for all of them"
                      : cause == EACCES        ? "choose a port from 1024 up"
                                               : "check that the daemon may open sockets of that family";
    return environment_error("cannot serve metrics on {}: {}; {}", address.text(), errno_text(cause), fix);
}

std::string reply_header(const HttpAnswer& answer, std::size_t body_size) {
    return fmt::format(
        "HTTP/1.1 {}\r\nContent-Type: text/plain; {}charset=utf-8\r\nContent-Length: {}\r\nAllow: GET, HEAD\r\n"
        "Connection: close\r\n\r\n",
        answer.status, answer.reason.empty() ? "version=0.0.4; " : "", body_size);
}

}  // namespace

struct HttpServer::Listener {
    Listener(EventLoop& loop, Fd listening) : socket(std::move(listening)), watch(loop, socket.get()), pause(loop) {
        getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address.storage), &address.size);
    }

    Fd socket;
    Watch watch;
    Timer pause;
    TcpAddress address;
};

struct HttpServer::Exchange {
    Exchange(EventLoop& loop, std::uint64_t its_id, Fd accepted)
        : id(its_id), socket(std::move(accepted)), watch(loop, socket.get()), deadline(loop) {}

    std::uint64_t id;
    Fd socket;
    Watch watch;
    Timer deadline;
    std::string request;
    std::string header;  ///< The reply's; empty until there is one.
    Page body;
    std::array<std::string_view, 2> unsent;
};

HttpServer::HttpServer(EventLoop& loop, std::function<Page()> page, Limits limits)
    : loop_(loop), page_(std::move(page)), limits_(limits) {}

HttpServer::~HttpServer() = default;

std::optional<TcpAddress> HttpServer::address() const {
    return listener_ ? std::optional(listener_->address) : std::nullopt;
}

void HttpServer::listen(const std::optional<TcpAddress>& address) {
    if (!address) {
        listener_.reset();
        return;
    }
    Fd socket = listen_on(*address);
    int cause = socket ? 0 : errno;
    if (cause == EADDRINUSE && listener_ && listener_->address.port() == address->port()) {
        // The obstacle may be our own socket, as when 127.0.0.1 gives way to 0.0.0.0.
        const TcpAddress old = listener_->address;
        listener_.reset();
        socket = listen_on(*address);
        cause = socket ? 0 : errno;
        if (!socket) {
            socket = listen_on(old);
        }
    }
    if (socket) {
        listener_ = std::make_unique<Listener>(loop_, std::move(socket));
        await_connections();
    }
    if (cause != 0) {
        throw listen_error(*address, cause);
    }
}

void HttpServer::await_connections() {
    listener_->watch.when_readable([this] { accept_connections(); });
}

/// One in each turn of the loop, so that a flood cannot keep it from its other work.
void HttpServer::accept_connections() {
    if (Fd socket(accept4(listener_->socket.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)); socket) {
        admit(std::move(socket));
    } else if (errno != EAGAIN) {
        log(LogLevel::kDebug, "cannot accept a scrape: {}", errno_text());
        listener_->pause.after(100 * kMillisecond, [this] { accept_connections(); });
        return;
    }
    await_connections();
}

/// The newcomer always gets in, or a few idle connections could keep Prometheus out.
void HttpServer::admit(Fd socket) {
    if (exchanges_.size() >= limits_.connections) {
        const auto idle = std::ranges::find_if(exchanges_, [](const auto& one) { return one.second->header.empty(); });
        drop(*(idle == exchanges_.end() ? exchanges_.begin() : idle)->second);
    }
    // A reply that fits in the kernel's buffer outlives our descriptor, so the kernel needs the deadline too.
    const int reply_ms = static_cast<int>(limits_.reply_ns / kMillisecond);
    setsockopt(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &reply_ms, sizeof reply_ms);
    const std::uint64_t id = ++admitted_;
    try {
        Exchange& exchange = *(exchanges_[id] = std::make_unique<Exchange>(loop_, id, std::move(socket)));
        exchange.deadline.after(limits_.request_ns, [this, &exchange] { drop(exchange); });
        receive(exchange);
    } catch (const std::exception& error) {
        log(LogLevel::kDebug, "cannot serve a scrape: {}", error.what());
        ++counts_.dropped;
        exchanges_.erase(id);
    }
}

void HttpServer::receive(Exchange& exchange) {
    std::array<char, kLargestHttpRequest> buffer;
    const ssize_t size = recv(exchange.socket.get(), buffer.data(), buffer.size() - exchange.request.size(), 0);
    if (size == 0 || (size < 0 && errno != EAGAIN)) {
        end(exchange);
        return;
    }
    exchange.request.append(buffer.data(), std::max<ssize_t>(size, 0));
    std::optional<HttpAnswer> answer = judge_http_request(exchange.request);
    if (!answer) {
        exchange.watch.when_readable([this, &exchange] { receive(exchange); });
        return;
    }
    if (answer->reason.empty()) {
        try {
            exchange.body = page_();
        } catch (const std::exception& error) {
            log(LogLevel::kError, "cannot gather the metrics: {}", error.what());
            answer = HttpAnswer{"500 Internal Server Error", "see the daemon's log", answer->header_only};
        }
    }
    ++(exchange.body ? counts_.served : counts_.refused);
    if (!exchange.body) {
        exchange.body = std::make_shared<const std::string>(fmt::format("{}\n", answer->reason));
    }
    exchange.header = reply_header(*answer, exchange.body->size());
    exchange.unsent = {exchange.header, answer->header_only ? std::string_view() : *exchange.body};
    exchange.deadline.after(limits_.reply_ns, [this, &exchange] { drop(exchange); });
    send_rest(exchange);
}

void HttpServer::send_rest(Exchange& exchange) {
    for (std::string_view& rest : exchange.unsent) {
        while (!rest.empty()) {
            const ssize_t sent = send(exchange.socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
            if (sent < 0 && errno == EAGAIN) {
                exchange.watch.when_writable([this, &exchange] { send_rest(exchange); });
                return;
            }
            rest.remove_prefix(sent < 0 ? rest.size() : sent);
        }
    }
    end(exchange);
}

/// With a reset, since after an ordinary close the kernel would go on holding what the client has not read.
void HttpServer::drop(Exchange& exchange) {
    const linger none{.l_onoff = 1, .l_linger = 0};
    setsockopt(exchange.socket.get(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
    ++counts_.dropped;
    end(exchange);
}

void HttpServer::end(const Exchange& exchange) {
    exchanges_.erase(exchanges_.find(exchange.id));
}

}  // namespace bc635::daemon
