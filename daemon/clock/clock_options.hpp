#pragma once

#include <vector>

#include "engine/options/setting.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

struct ClockOptions {
    bool portable_clock = false;
    Path chrony_sock;  ///< Empty if chrony is not fed.
    bool allow_simulated_time = false;
};

std::vector<Setting> clock_settings(ClockOptions& options);

}  // namespace bc635::daemon
