#pragma once

#include <functional>

#include "daemon/metrics/http_server.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// Serves Prometheus.
class MetricsService final : public Service {
public:
    MetricsService(const Facilities& facilities, const std::optional<TcpAddress>& wanted,
                   std::function<std::string()> text);

    /// Binds the new address before it drops the old. Throws Error, having changed nothing.
    void reconfigure(const std::optional<TcpAddress>& wanted);

    void add_status(Value& status) override;

private:
    HttpServer::Page page();

    std::function<std::string()> text_;
    std::optional<TcpAddress> wanted_;
    HttpServer::Page page_;
    std::int64_t fresh_until_ns_ = 0;
    HttpServer server_;
};

}  // namespace bc635::daemon
