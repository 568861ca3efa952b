#include "daemon/store/store_options.hpp"

namespace bc635::daemon {

std::vector<Setting> store_settings(StoreOptions& options) {
    return {
        {"checkpoint", "DURATION", "How often the live result is written to disk (default 1m)",
         [&](std::string_view text) { options.checkpoint_ns = parse_duration(text, 10 * kMillisecond, kDay); }},
        {"settle", "DURATION", "How long a change of IRQ sharers must last to start a new run (default 10s)",
         [&](std::string_view text) { options.settle_ns = parse_duration(text, 0, kHour); }},
        {"history-cap", "SIZE", "The most disk that the history takes, from 1M (default 2G); 0 keeps none",
         [&](std::string_view text) {
             options.history_cap = text == "0" ? 0 : parse_size(text, kMebibyte, 1024 * kGibibyte);
         }},
    };
}

}  // namespace bc635::daemon
