// How long packets take to an application, and how evenly they arrive.
#pragma once

#include <optional>
#include <string>

#include "engine/capture/options.hpp"
#include "engine/probes/probe.hpp"
#include "libbc635/formats/load.hpp"

namespace bc635 {

struct PacketOptions {
    std::uint16_t port = 0;
    std::optional<std::int64_t> period_ns;
    std::string interface;  ///< Empty for any.
    Stamps stamps = Stamps::kKernel;
    std::optional<std::string> send_to;
    std::optional<std::int64_t> count;
};

/// Both ends' flags, and those for reading a file. They write to the options, which must outlive them.
std::vector<Setting> packet_settings(PacketOptions& options);
std::vector<Setting> packet_file_settings(ReadOptions& options);

/// Either end. With a duration of 0, the listener goes on until the watch ends it. Each throws Error.
Result listen_for_packets(const ProbeOptions& options, const PacketOptions& own, ProbeWatch& watch);
Result send_packets(const ProbeOptions& options, const PacketOptions& own, ProbeWatch& watch);

/// The arrivals in a pcap or pcapng input. Any other is handed on whole. Throws Error.
Result read_arrivals_or(const ReadBytes& input, const ReadOptions& options,
                        const std::function<Result(const ReadBytes&, const ReadOptions&)>& read_other);

}  // namespace bc635
