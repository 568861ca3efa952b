#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/judge/limit.hpp"
#include "engine/options/setting.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

struct IncidentOptions {
    std::vector<GateLimit> limits;
    std::int64_t window_ns = kMinute;
    std::string command;  ///< For /bin/sh; empty for none.
};

std::vector<Setting> incident_settings(IncidentOptions& options);

}  // namespace bc635::daemon
