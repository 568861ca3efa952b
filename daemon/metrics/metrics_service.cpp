#include "daemon/metrics/metrics_service.hpp"

#include "daemon/log/log.hpp"

namespace bc635::daemon {

MetricsService::MetricsService(const Facilities& facilities, const std::optional<TcpAddress>& wanted,
                               std::function<std::string()> text)
    : text_(std::move(text)), server_(facilities.loop, [this] { return page(); }, {}) {
    reconfigure(wanted);
}

void MetricsService::reconfigure(const std::optional<TcpAddress>& wanted) {
    if (wanted == wanted_) {
        return;
    }
    server_.listen(wanted);
    wanted_ = wanted;
    if (const auto address = server_.address()) {
        log(LogLevel::kInfo, "serving metrics at http://{}/metrics", address->text());
    } else {
        log(LogLevel::kInfo, "metrics are off");
    }
}

/// Scrapes share a page for a moment, as queries share a reply: making pages takes a fifth of the loop at most.
HttpServer::Page MetricsService::page() {
    if (now_ns(CLOCK_MONOTONIC) >= fresh_until_ns_) {
        const std::int64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
        page_ = std::make_shared<const std::string>(text_());
        const std::int64_t cost_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
        fresh_until_ns_ = now_ns(CLOCK_MONOTONIC) + Router::kFreshNs + 5 * cost_ns;
    }
    return page_;
}

void MetricsService::add_status(Value& status) {
    if (const auto address = server_.address()) {
        const HttpServer::Counts& counts = server_.counts();
        status.set("metrics", Value::Object{{"address", address->text()},
                                            {"served", counts.served},
                                            {"refused", counts.refused},
                                            {"dropped", counts.dropped}});
    }
}

}  // namespace bc635::daemon
