#pragma once

#include <bc635/client.hpp>

#include <optional>
#include <set>

#include "cli/common/context.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::cli {

/// Gives --measurement to the commands that are about one of the daemon's.
inline void add_measurement_flag(Command& program, std::string& name) {
    const std::set<std::string> takers{"status", "history", "histogram", "watch", "spikes", "save", "reset", "card"};
    const auto apply = [&name](std::string_view text) {
        name = text.empty() ? throw bad_input("the name is empty") : text;
    };
    for (Command& command : program.subcommands) {
        if (takers.contains(command.name)) {
            command.settings.push_back({"measurement", "NAME",
                                        "Which of the daemon's measurements; the first by default", apply,
                                        Setting::Kind::kOnce});
        }
    }
}

/// The daemon, with the measurement that the flag has chosen.
inline Client live_client(const Context& context) {
    Client client(context.folders.run);
    client.select(context.measurement);
    return client;
}

inline Setting window_setting(std::optional<std::int64_t>& last_ns) {
    return {"last", "DURATION", "Only this much of the recent past, 1s or more",
            [&last_ns](std::string_view text) { last_ns = parse_duration(text, kShortestWindowNs, kLongestWindowNs); }};
}

inline Result live_or_recent(Client& client, std::optional<std::int64_t> last_ns) {
    return last_ns ? client.recent(std::chrono::nanoseconds(*last_ns)) : client.histogram();
}

}  // namespace bc635::cli
