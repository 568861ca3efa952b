#pragma once

#include <bc635/error.hpp>

#include <cstdint>
#include <deque>
#include <exception>
#include <memory>
#include <utility>

#include "engine/capture/filter.hpp"
#include "engine/capture/options.hpp"
#include "engine/capture/packet.hpp"
#include "libbc635/base/time.hpp"

struct pcap_pkthdr;

namespace bc635 {

/// The interface exists and may be captured, but is not up.
class InterfaceDown : public Error {
public:
    explicit InterfaceDown(const std::string& message) : Error(Kind::kEnvironment, message) {}
};

bool interface_exists(const std::string& name);

enum class LinkState { kUp, kNoCarrier, kDown, kGone };

/// One interface's packets, through libpcap. Each packet that the kernel counts reaches the sink or is reported lost.
class Tap {
public:
    /// The kernel hands over a part-filled block of packets after this long.
    static constexpr std::int64_t kBlockTimeoutNs = 100 * kMillisecond;

    /// Takes no packets yet. Throws Error, naming a bad filter, an unknown interface or a missing capability.
    explicit Tap(const TapOptions& options);

    const CapturedLink& link() const noexcept { return link_; }
    /// Asks the kernel. A tap that is down resumes by itself; one whose interface is gone never does.
    LinkState state() const;

    /// Throws Error.
    void start();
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

    void read_counters();
    void report_losses();
    void deliver(const pcap_pkthdr& header, const unsigned char* bytes);

    std::unique_ptr<pcap, void (*)(pcap*)> handle_;
    int socket_ = -1;
    CapturedLink link_;
    KernelFilter filter_;

    std::int64_t started_ns_ = 0;
    std::uint64_t unfiltered_ = 0;  ///< At most this many came before the filter was in place.
    std::uint64_t buffered_ = 0;
    std::uint64_t delivered_ = 0;
    bool was_down_ = false;
    std::deque<Loss> losses_;

    PacketSink* sink_ = nullptr;
    std::exception_ptr sink_failure_;
    bool satisfied_ = false;  ///< The sink has refused further packets.
};

}  // namespace bc635
