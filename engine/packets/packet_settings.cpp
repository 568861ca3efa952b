#include "engine/packets/packets.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

Setting packet_period_setting(std::optional<std::int64_t>& period_ns, std::string help) {
    return {"period", "DURATION", std::move(help),
            [&period_ns](std::string_view text) { period_ns = parse_duration(text, 10 * kMicrosecond, kHour); }};
}

}  // namespace

std::vector<Setting> packet_settings(PacketOptions& options) {
    using Text = std::string_view;
    return {
        {"port", "N", "The listener's UDP port",
         [&](Text text) { options.port = static_cast<std::uint16_t>(parse_integer(text, 1, UINT16_MAX)); },
         Setting::Kind::kOnce, true},
        packet_period_setting(options.period_ns,
                              "The time between packets, from 10us to 1h; gives the listener their jitter"),
        {"interface", "IFACE", "Use only this network interface",
         [&](Text text) { options.interface = text == kEveryInterface ? "" : parse_interface(text); },
         Setting::Kind::kOnce, false, 'i'},
        stamps_setting(options.stamps),
        {"send", "ADDRESS", "Send numbered packets there, and do not listen",
         [&](Text text) { options.send_to = text; }, Setting::Kind::kOnce},
        {"count", "N", "How many packets to send",
         [&](Text text) { options.count = parse_integer(text, 1, kUnbounded); }},
    };
}

std::vector<Setting> packet_file_settings(ReadOptions& options) {
    return {packet_period_setting(options.packet_period_ns,
                                  "The period of the stream in a pcap or pcapng file, for its jitter"),
            {"filter", "FILTER", "Which packets of such a file count, as for tcpdump",
             [&options](std::string_view text) { options.packet_filter = text; }, Setting::Kind::kOnce}};
}

}  // namespace bc635
