#pragma once

#include <functional>

#include "daemon/metrics/http_server.hpp"
#include "daemon/metrics/metric_totals.hpp"
#include "daemon/metrics/metrics_options.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

class Measuring;

/// Serves Prometheus. It counts also while it is off, so start it before anything collects a part of the measurement.
class MetricsService final : public Service {
public:
    /// `status` gives the whole daemon's.
    MetricsService(const Facilities& facilities, const MetricsOptions& options, Measuring& measuring,
                   std::function<Value()> status);

    /// Binds the new address before it drops the old, and keeps every counter. Throws Error, having changed nothing.
    void reconfigure(const MetricsOptions& options);

    void add_status(Value& status) override;

private:
    HttpServer::Page page();

    Measuring& measuring_;
    std::function<Value()> status_;
    MetricsOptions options_;
    MetricTotals totals_;
    HttpServer::Page page_;
    std::int64_t fresh_until_ns_ = 0;
    HttpServer server_;
};

}  // namespace bc635::daemon
