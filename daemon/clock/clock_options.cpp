#include "daemon/clock/clock_options.hpp"

#include <climits>

#include "libbc635/base/errors.hpp"

namespace bc635::daemon {

std::vector<Setting> clock_settings(ClockOptions& options) {
    return {
        switch_setting("portable-clock", "Have readers of the clock page use clock_gettime, not the CPU's counter",
                       options.portable_clock),
        {"chrony-sock", "PATH", "Send the card's time to the socket of chrony's 'refclock SOCK PATH'",
         [&](std::string_view text) {
             if (text.empty() || text.size() >= PATH_MAX || text.find('\0') != std::string_view::npos) {
                 throw bad_input("give the path of chrony's socket, such as /run/chrony/bc635.sock");
             }
             options.chrony_sock = text;
         }},
        switch_setting("allow-simulated-time", "Send chrony the simulated card's time too; only for tests",
                       options.allow_simulated_time),
    };
}

}  // namespace bc635::daemon
