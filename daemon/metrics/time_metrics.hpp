#pragma once

#include <bc635/value.hpp>

#include "daemon/metrics/metrics_page.hpp"

namespace bc635::daemon {

/// The card's offset from the host, and what became of chrony's samples, from the daemon's `status`.
void write_time_quality(MetricsPage& page, const Value& status);

}  // namespace bc635::daemon
