#include "daemon/store/store_options.hpp"

namespace bc635::daemon {

std::vector<Setting> store_settings(StoreOptions& options) {
    return {
        {"checkpoint", "DURATION", "How often the live result is written to disk (default 1m)",
         [&](std::string_view text) { options.checkpoint_ns = parse_duration(text, 10 * kMillisecond, kDay); }},
        {"settle", "DURATION", "How long a change of IRQ sharers must last to start a new run (default 10s)",
         [&](std::string_view text) { options.settle_ns = parse_duration(text, 0, kHour); }},
    };
}

}  // namespace bc635::daemon
