#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/metrics/metric_totals.hpp"

namespace bc635::daemon {

/// Prometheus's text format 0.0.4, from the daemon's `status` and the totals of each measurement in it. The time is on
/// the totals' clock.
std::string metrics_text(const std::vector<const MetricTotals*>& totals, const Value& status, std::int64_t time_ns);

}  // namespace bc635::daemon
