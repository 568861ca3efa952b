#include "daemon/metrics/http_server.hpp"

#include <netinet/tcp.h>

#include <boost/beast/core/flat_static_buffer.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/span_body.hpp>
#include <boost/beast/http/write.hpp>

#include <algorithm>

#include "daemon/log/log.hpp"
#include "daemon/loop/acceptor.hpp"
#include "daemon/loop/stream.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635::daemon {

namespace http = boost::beast::http;

struct HttpAnswer {
    http::status status = http::status::ok;
    std::string_view reason;  ///< Why it is refused.
};

namespace {

using boost::system::error_code;
using RequestParser = http::request_parser<http::empty_body>;

constexpr std::size_t kLargestHttpRequest = 8192;

HttpAnswer judge_request(const RequestParser& parser, const error_code& error, std::size_t size) {
    if (size > kLargestHttpRequest || error == http::error::header_limit || error == http::error::buffer_overflow) {
        return {http::status::request_header_fields_too_large, "a request may have 8 KiB"};
    }
    if (error && error != http::error::body_limit) {
        return {http::status::bad_request, "this port speaks plain HTTP/1.1"};
    }
    if (parser.get().method() != http::verb::get && parser.get().method() != http::verb::head) {
        return {http::status::method_not_allowed, "use GET"};
    }
    if (error || !parser.is_done()) {
        return {http::status::payload_too_large, "a request may have no body"};
    }
    if (const auto target = parser.get().target(); target != "/metrics" && !target.starts_with("/metrics?")) {
        return {http::status::not_found, "the metrics are at /metrics"};
    }
    return {};
}

/// Empty, with errno set, on failure.
Fd listen_on(const TcpAddress& address) {
    Fd listening(socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    const int on = 1;
    // Without SO_REUSEADDR, a restart would have to wait a minute for the last scrape's connection to be forgotten.
    if (listening && setsockopt(listening.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(listening.get(), &address.any, sizeof address) == 0 && ::listen(listening.get(), SOMAXCONN) == 0) {
        return listening;
    }
    return {};
}

Error listen_error(const TcpAddress& address, int cause) {
    const char* fix = cause == EADDRINUSE      ? "stop the program that has it, or choose another port"
                      : cause == EADDRNOTAVAIL ? "give an address that this machine has, or 0.0.0.0 for all of them"
                      : cause == EACCES        ? "choose a port from 1024 up"
                                               : "check that the daemon may open sockets of that family";
    return environment_error("cannot serve metrics on {}: {}; {}", address.text(), errno_text(cause), fix);
}

}  // namespace

struct HttpServer::Listener {
    Listener(HttpServer& server, Fd listening)
        : socket(std::move(listening)),
          acceptor(server.loop_, socket.get(), 1, [&server](Fd accepted) { server.admit(std::move(accepted)); }) {
        socklen_t size = sizeof address;
        getsockname(socket.get(), &address.any, &size);
    }

    Fd socket;
    Acceptor acceptor;
    TcpAddress address;
};

/// Its pending read or write keeps it alive, and does nothing once the stream is closed.
struct HttpServer::Exchange {
    Exchange(EventLoop& loop, Fd accepted) : stream(loop, std::move(accepted)), deadline(loop) {}

    Stream stream;
    std::optional<Timer> deadline;
    boost::beast::flat_static_buffer<kLargestHttpRequest> input;
    RequestParser request;
    Page body;  ///< Empty until the reply begins.
    http::response<http::span_body<const char>> response;
};

HttpServer::HttpServer(EventLoop& loop, std::function<Page()> page, Limits limits)
    : loop_(loop), page_(std::move(page)), limits_(limits) {}

HttpServer::~HttpServer() {
    while (!exchanges_.empty()) {
        end(*exchanges_.back());
    }
}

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
        listener_ = std::make_unique<Listener>(*this, std::move(socket));
    }
    if (cause != 0) {
        throw listen_error(*address, cause);
    }
}

/// The newcomer always gets in, or a few idle connections could keep Prometheus out.
void HttpServer::admit(Fd socket) {
    if (exchanges_.size() >= limits_.connections) {
        const auto idle = std::ranges::find_if(exchanges_, [](const auto& one) { return !one->body; });
        drop(idle == exchanges_.end() ? *exchanges_.front() : **idle);
    }
    // A reply that fits in the kernel's buffer outlives our descriptor, so the kernel needs the deadline too.
    const int reply_ms = static_cast<int>(limits_.reply_ns / kMillisecond);
    setsockopt(socket.get(), IPPROTO_TCP, TCP_USER_TIMEOUT, &reply_ms, sizeof reply_ms);
    const auto exchange = exchanges_.emplace_back(std::make_shared<Exchange>(loop_, std::move(socket)));
    exchange->deadline->after(limits_.request_ns, [this, &late = *exchange] { drop(late); });
    const auto on_read = [this, exchange](const error_code& error, std::size_t size) {
        if (!exchange->stream.is_open()) {
            return;
        }
        if (error == http::error::end_of_stream || error == http::error::partial_message ||
            (error && error.category() == boost::system::system_category())) {
            end(*exchange);
            return;
        }
        reply(exchange, judge_request(exchange->request, error, size));
    };
    http::async_read_header(exchange->stream, exchange->input, exchange->request, on_read);
}

void HttpServer::reply(const std::shared_ptr<Exchange>& exchange, HttpAnswer answer) {
    auto& [stream, deadline, input, request, body, response] = *exchange;
    try {
        body = answer.status == http::status::ok ? page_() : nullptr;
    } catch (const std::exception& error) {
        log(LogLevel::kError, "cannot gather the metrics: {}", error.what());
        answer = {http::status::internal_server_error, "see the daemon's log"};
    }
    ++(body ? counts_.served : counts_.refused);
    response.result(answer.status);
    response.set(http::field::content_type,
                 body ? "text/plain; version=0.0.4; charset=utf-8" : "text/plain; charset=utf-8");
    response.set(http::field::allow, "GET, HEAD");
    response.keep_alive(false);
    if (!body) {
        body = std::make_shared<const std::string>(fmt::format("{}\n", answer.reason));
    }
    response.content_length(body->size());
    response.body() = {body->data(), request.get().method() == http::verb::head ? 0 : body->size()};
    deadline->after(limits_.reply_ns, [this, &late = *exchange] { drop(late); });
    http::async_write(stream, response, [this, exchange](const error_code& /*error*/, std::size_t /*size*/) {
        if (exchange->stream.is_open()) {
            end(*exchange);
        }
    });
}

/// With a reset, since after an ordinary close the kernel would go on holding what the client has not read.
void HttpServer::drop(Exchange& exchange) {
    const linger none{.l_onoff = 1, .l_linger = 0};
    setsockopt(exchange.stream.native_handle(), SOL_SOCKET, SO_LINGER, &none, sizeof none);
    ++counts_.dropped;
    end(exchange);
}

void HttpServer::end(Exchange& exchange) {
    error_code ignored;
    std::ignore = exchange.stream.close(ignored);
    exchange.deadline.reset();
    std::erase_if(exchanges_, [ended = &exchange](const auto& one) { return one.get() == ended; });
}

}  // namespace bc635::daemon
