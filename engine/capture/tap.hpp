#pragma once

#include <bc635/error.hpp>

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>

#include "engine/capture/filter.hpp"
#include "engine/capture/hardware_stamps.hpp"
#include "engine/capture/options.hpp"
#include "engine/capture/packet.hpp"
#include "engine/capture/ring.hpp"

namespace bc635 {

/// The interface exists and may be captured, but is not up.
class InterfaceDown : public Error {
public:
    explicit InterfaceDown(const std::string& message) : Error(Kind::kEnvironment, message) {}
};

bool interface_exists(const std::string& name);
/// Throws Error, naming the nearest that there is.
void require_interface(const std::string& name);

enum class LinkState { kUp, kNoCarrier, kDown, kGone };

/// One interface's packets. Each packet that the kernel counts reaches the sink or is reported lost.
class Tap {
public:
    /// Takes no packets yet. Throws Error, naming a bad filter, an unknown interface or a missing capability.
    explicit Tap(const TapOptions& options);

    const CapturedLink& link() const noexcept { return link_; }
    /// Asks the kernel. A tap that is down resumes by itself; one whose interface is gone never does.
    LinkState state() const;

    /// Given the group of a running tap on this interface, it relieves that one: each packet goes to just one of the
    /// two. Throws Error.
    void start(std::optional<std::uint16_t> group_to_relieve = {});
    /// Call it once a tap that this one relieved is closed.
    void stand_alone() const { steer(0); }
    std::optional<std::uint16_t> group() const noexcept { return group_; }
    /// No packet is missed from this time on, by the host's clock.
    std::int64_t taking_since_ns() const noexcept { return taking_since_ns_; }
    /// Every packet stamped before this time has reached the sink or has been reported lost.
    std::int64_t accounted_until_ns() const noexcept { return accounted_until_ns_; }
    /// Null unless hardware stamps were asked for.
    const HardwareStamps* hardware() const noexcept { return hardware_.get(); }
    /// When the network card made that stamp on a packet that is being delivered. Nothing if its clock did not show it.
    std::optional<HostInstant> when_stamped(std::int64_t stamp_ns) const;
    /// No such packet is older than this, on CLOCK_MONOTONIC.
    std::int64_t oldest_packet_ns() const noexcept;

    /// Waits for a block of packets, at most that long, and delivers it. False if none came.
    bool read(PacketSink& sink, std::int64_t timeout_ns);
    /// Takes no more packets, and delivers those that the kernel holds.
    void drain(PacketSink& sink);

    /// Whether the interface has been set down, however briefly, since the last call.
    bool was_down() noexcept { return std::exchange(was_down_, false); }

private:
    /// Packets that a full buffer turned away, after it had taken `position` in all.
    struct Loss {
        std::uint64_t position;
        std::uint64_t packets;
    };

    /// By then, the buffer had taken `position` packets in all.
    struct Stock {
        std::uint64_t position;
        std::int64_t real_ns;
        std::int64_t monotonic_ns;
    };

    bool join_group(std::optional<std::uint16_t> group);
    void steer(std::uint32_t member) const;
    Stock take_stock();
    void account_for(const Stock& latest) noexcept;
    void read_counters();
    void report_losses(PacketSink& sink);

    std::unique_ptr<PacketRing> ring_;
    int socket_ = -1;
    CapturedLink link_;
    KernelFilter filter_;
    std::unique_ptr<HardwareStamps> hardware_;

    std::optional<std::uint16_t> group_;

    std::int64_t taking_since_ns_ = 0;
    std::int64_t accounted_until_ns_ = 0;
    std::int64_t delivered_until_monotonic_ns_ = 0;
    std::optional<Stock> awaited_stock_;
    std::uint64_t buffered_ = 0;
    std::uint64_t delivered_ = 0;
    bool was_down_ = false;
    std::deque<Loss> losses_;
    bool satisfied_ = false;  ///< The sink has refused further packets.
};

}  // namespace bc635
