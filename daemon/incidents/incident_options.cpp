#include "daemon/incidents/incident_options.hpp"

#include "libbc635/base/errors.hpp"

namespace bc635::daemon {

std::vector<Setting> incident_settings(IncidentOptions& options) {
    static constexpr std::size_t kMostLimits = 16;
    static constexpr std::size_t kLongestLimit = 64;
    static constexpr std::size_t kLongestCommand = 4096;
    const auto add_limits = [&options](std::string_view text) {
        for (GateLimit& limit : parse_limits(text, LimitOn::kFigure)) {
            if (options.limits.size() == kMostLimits || limit.text.size() > kLongestLimit) {
                throw bad_input("give at most {} limits, of up to {} characters", kMostLimits, kLongestLimit);
            }
            options.limits.push_back(std::move(limit));
        }
    };
    const auto set_command = [&options](std::string_view text) {
        if (text.size() > kLongestCommand) {
            throw bad_input("the command is longer than {} bytes; put it in a script", kLongestCommand);
        }
        options.command = text;
    };
    return {
        {"limit", "FIGURE=VALUE", "Open an incident beyond this, such as max=200us, p99=50us or missed=0", add_limits,
         Setting::Kind::kValues},
        {"limit-window", "DURATION", "What limits are judged over, and the calm that closes an incident; 1m by default",
         [&options](std::string_view text) { options.window_ns = parse_duration(text, kSecond, kDay); }},
        {"on-incident", "COMMAND", "Run this when an incident opens, with the facts in its environment", set_command},
    };
}

}  // namespace bc635::daemon
