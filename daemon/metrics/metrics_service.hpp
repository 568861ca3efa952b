#pragma once

#include <functional>

#include "daemon/metrics/http_server.hpp"
#include "daemon/metrics/metrics_options.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

/// Serves Prometheus.
class MetricsService final : public Service {
public:
    MetricsService(const Facilities& facilities, const MetricsOptions& options, std::function<std::string()> text);

    /// Binds the new address before it drops the old. Throws Error, having changed nothing.
    void reconfigure(const MetricsOptions& options);

    void add_status(Value& status) override;

private:
    HttpServer::Page page();

    std::function<std::string()> text_;
    MetricsOptions options_;
    HttpServer::Page page_;
    std::int64_t fresh_until_ns_ = 0;
    HttpServer server_;
};

}  // namespace bc635::daemon
