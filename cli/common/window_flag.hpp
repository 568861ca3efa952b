#pragma once

#include <bc635/client.hpp>

#include <optional>

#include "engine/options/setting.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::cli {

inline Setting window_setting(std::optional<std::int64_t>& last_ns) {
    return {"last", "DURATION", "Only this much of the recent past, from 1s to 24h",
            [&last_ns](std::string_view text) { last_ns = parse_duration(text, kShortestWindowNs, kLongestWindowNs); }};
}

inline Result live_or_recent(Client& client, std::optional<std::int64_t> last_ns) {
    return last_ns ? client.recent(std::chrono::nanoseconds(*last_ns)) : client.histogram();
}

}  // namespace bc635::cli
