#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "daemon/loop/event_loop.hpp"
#include "daemon/metrics/tcp_address.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

struct HttpAnswer;

/// Serves one page, at /metrics. Each connection carries one request, and nothing on it ever blocks the loop.
class HttpServer {
public:
    using Page = std::shared_ptr<const std::string>;

    struct Limits {
        std::size_t connections = 32;
        std::int64_t request_ns = 3 * kSecond;  ///< For all of the request, however it trickles in.
        std::int64_t reply_ns = 10 * kSecond;
    };

    struct Counts {
        std::uint64_t served = 0;
        std::uint64_t refused = 0;  ///< Answered with an error.
        std::uint64_t dropped = 0;  ///< Too slow, or pushed out by newer connections.
    };

    HttpServer(EventLoop& loop, std::function<Page()> page, Limits limits);
    ~HttpServer();

    /// Moves to that address, or stops listening. Open connections are still served. Throws Error, and then stays put.
    void listen(const std::optional<TcpAddress>& address);

    /// The one that is really bound.
    std::optional<TcpAddress> address() const;
    const Counts& counts() const noexcept { return counts_; }

private:
    struct Listener;
    struct Exchange;

    void admit(Fd socket);
    void reply(const std::shared_ptr<Exchange>& exchange, HttpAnswer answer);
    void drop(Exchange& exchange);
    void end(Exchange& exchange);

    EventLoop& loop_;
    std::function<Page()> page_;
    Limits limits_;
    Counts counts_;
    std::unique_ptr<Listener> listener_;
    std::vector<std::shared_ptr<Exchange>> exchanges_;  ///< Oldest first.
};

}  // namespace bc635::daemon
