#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace bc635 {

/// A packet of a file. Its bytes last only for the call that gets it.
struct FiledPacket {
    std::int64_t unix_ns = 0;
    /// Its addresses, protocol and ports, as far as it has them, in a form that is only good for comparing.
    std::string flow;
    std::string_view udp_payload;
};

/// Whether a file that starts so is pcap or pcapng.
bool starts_packet_file(std::string_view head) noexcept;

/// Takes over the open file, and visits the packets that pass the filter. Returns why it ends early, if it does.
/// Throws Error if it has no readable header, or the filter is bad.
std::optional<std::string> read_packet_file(std::FILE* file, const std::string& filter,
                                            const std::function<void(const FiledPacket&)>& visit);

}  // namespace bc635
