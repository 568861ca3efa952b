// The settings that are both flags and keys.
#include <sys/un.h>

#include <algorithm>

#include "daemon/config/options.hpp"
#include "driver/control/settings.hpp"
#include "engine/sources/registry.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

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

std::vector<Setting> store_and_clock_settings(Options& options) {
    return {
        {"checkpoint", "DURATION", "How often the live result is written to disk (default 1m)",
         [&](std::string_view text) { options.store.checkpoint_ns = parse_duration(text, 10 * kMillisecond, kDay); }},
        {"settle", "DURATION", "How long a change of IRQ sharers must last to start a new run (default 10s)",
         [&](std::string_view text) { options.store.settle_ns = parse_duration(text, 0, kHour); }},
        {"history-cap", "SIZE", "The most disk that the history takes, from 1M (default 2G); 0 keeps none",
         [&](std::string_view text) {
             options.store.history_cap =
                 to_number(trim(text)) == 0.0 ? 0 : parse_size(text, kMebibyte, 1024 * kGibibyte);
         }},
        switch_setting("portable-clock", "Have readers of the clock page use clock_gettime, not the CPU's counter",
                       options.clock.portable_clock),
        {"chrony-sock", "PATH", "Send the card's time to the socket of chrony's 'refclock SOCK PATH'",
         [&](std::string_view text) {
             if (text.empty() || text.find('\0') != std::string_view::npos) {
                 throw bad_input("give the path of chrony's socket, such as /run/chrony/bc635.sock");
             }
             if (constexpr std::size_t kLongest = sizeof(sockaddr_un::sun_path) - 1; text.size() > kLongest) {
                 throw bad_input("the path has {} bytes, which is too long for a socket: chronyd can make one of {}",
                                 text.size(), kLongest);
             }
             options.clock.chrony_sock = text;
         }},
        switch_setting("allow-simulated-time", "Send chrony the simulated card's time too; only for tests",
                       options.clock.allow_simulated_time),
    };
}

}  // namespace

Setting card_flag(std::vector<std::string>& assignments) {
    const auto apply = [&assignments](std::string_view text) {
        const Assignment checked = parse_standing_assignment(text);
        const std::string start = checked.setting->name + "=";
        const auto same =
            std::ranges::find_if(assignments, [&](const std::string& other) { return other.starts_with(start); });
        (same == assignments.end() ? assignments.emplace_back() : *same) = start + checked.text;
    };
    return {"card", "NAME=VALUE", "A card setting to apply at the start; 'bc635ctl card get' lists them", apply,
            Setting::Kind::kValues};
}

std::vector<Setting> measuring_keys(MeasureOptions& options) {
    std::vector<Setting> settings = measure_settings(options);
    settings.push_back(card_flag(options.card_settings));
    return settings;
}

std::vector<Setting> configurable_settings(Options& options) {
    using Text = std::string_view;
    std::vector<Setting> settings = measuring_keys(options.measure);
    settings.push_back({"clock-measurement", "NAME", "The measurement that gives the time; the first by default",
                        [&](Text text) { options.clock_measurement = text; }});
    append(settings, store_and_clock_settings(options));
    append(settings, incident_settings(options.incidents));
    append(settings, capture_settings(options.capture));
    settings.push_back({"metrics", "ADDRESS:PORT",
                        "Serve Prometheus metrics there, as in 127.0.0.1:9635; off by default", [&](Text text) {
                            options.metrics =
                                is_word(text, "off") ? std::nullopt : std::optional(TcpAddress::parse(text));
                        }});
    settings.push_back({"timer-priority", "N",
                        "The timer service's SCHED_FIFO priority; 0, the default, for an ordinary thread",
                        [&](Text text) { options.timer_priority = static_cast<int>(parse_integer(text, 0, 99)); }});
    append(settings, folder_settings(options.folders));
    settings.push_back(
        {"log-level", "LEVEL", "Log from this level up: debug, info (the default), warning or error", [&](Text text) {
             options.log_level = parse_enum<LogLevel>(text, {"debug", "info", "warning", "error"});
         }});
    return settings;
}

}  // namespace bc635::daemon
