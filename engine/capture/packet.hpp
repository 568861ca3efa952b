#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "engine/capture/options.hpp"

namespace bc635 {

/// A packet as the kernel hands it over. Its bytes last only for the call that gets it.
struct CapturedPacket {
    std::int64_t host_ns = 0;  ///< The kernel's CLOCK_REALTIME stamp, or the network card's on its own clock.
    std::string_view bytes;
    std::uint32_t wire_length = 0;
    bool by_hardware = false;
};

/// What a reader must know to make sense of the packets.
struct CapturedLink {
    std::string interface;
    std::string filter;
    std::uint16_t type = 0;  ///< A LINKTYPE_ number.
    std::uint32_t snap_length = 0;
    Stamps stamps = Stamps::kKernel;

    bool operator==(const CapturedLink&) const = default;
};

/// A time in which packets may have been neither written nor counted, on the host's clock.
struct CaptureGap {
    std::int64_t start_ns = 0;
    std::optional<std::int64_t> end_ns;  ///< None while it lasts.
    std::string reason;
};

/// Where a tap's packets go, and its losses, in the order in which they happened.
class PacketSink {
public:
    virtual ~PacketSink() = default;

    /// False if no more are wanted.
    virtual bool take(const CapturedPacket& packet) = 0;
    virtual void lose(std::uint64_t packets) = 0;
};

}  // namespace bc635
