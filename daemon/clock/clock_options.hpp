#pragma once

#include <vector>

#include "libbc635/base/file.hpp"
#include "libbc635/options/setting.hpp"

namespace bc635::daemon {

struct ClockOptions {
    bool portable_clock = false;
    Path chrony_sock;  ///< Empty if chrony is not fed.
    bool allow_simulated_time = false;
};

std::vector<Setting> clock_settings(ClockOptions& options);

}  // namespace bc635::daemon
