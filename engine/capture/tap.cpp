#include "engine/capture/tap.hpp"

#include <linux/if_packet.h>
#include <net/if.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// A packet may reach the socket this long after it was stamped, or after a later one.
constexpr std::int64_t kStampLagNs = 10 * kMillisecond;

Error unknown_interface(const std::string& name) {
    std::vector<std::string> names{kEveryInterface};
    if (struct if_nameindex* const list = if_nameindex()) {
        for (const auto* entry = list; entry->if_name != nullptr; ++entry) {
            names.emplace_back(entry->if_name);
        }
        if_freenameindex(list);
    }
    return bad_input("there is no interface {}; did you mean {}? 'ip link' lists them", quote(name),
                     quote(nearest(name, names)));
}

void activate(pcap_t* handle, const TapOptions& options) {
    pcap_set_snaplen(handle, static_cast<int>(options.snap_length));
    pcap_set_buffer_size(handle, kLargestSnapLength);
    const int status = pcap_activate(handle);
    const std::string name = quote(options.interface);
    if (status == PCAP_ERROR_PERM_DENIED) {
        throw environment_error(
            "cannot capture on {}: the process lacks CAP_NET_RAW; run it as root, or grant that with 'setcap "
            "cap_net_raw+ep PROGRAM' or the service's AmbientCapabilities",
            name);
    }
    if (status == PCAP_ERROR_IFACE_NOT_UP) {
        throw InterfaceDown(fmt::format("the interface {} is down; bring it up with 'ip link set dev {} up'", name,
                                        shell_word(options.interface)));
    }
    if (status < 0) {
        throw environment_error("cannot capture on {}: {}", name,
                                *pcap_geterr(handle) != '\0' ? pcap_geterr(handle) : pcap_statustostr(status));
    }
    if (options.interface == kEveryInterface) {
        // This header says which interface each packet passed.
        pcap_set_datalink(handle, DLT_LINUX_SLL2);
    }
}

/// libpcap's numbers are the file format's, but for a few old ones.
std::uint16_t file_link_type(int link) {
    constexpr std::uint16_t kRawIp = 101;
    constexpr std::uint16_t kIpOverAtm = 106;
    return link == DLT_RAW ? kRawIp : link == DLT_ATM_CLIP ? kIpOverAtm : static_cast<std::uint16_t>(link);
}

}  // namespace

bool interface_exists(const std::string& name) {
    return name == kEveryInterface || if_nametoindex(name.c_str()) != 0 || errno != ENODEV;
}

void require_interface(const std::string& name) {
    if (!interface_exists(name)) {
        throw unknown_interface(name);
    }
}

Tap::Tap(const TapOptions& options) {
    require_interface(options.interface);
    if (options.promiscuous && options.interface == kEveryInterface) {
        throw bad_input("'any' cannot be promiscuous; name one interface");
    }
    std::array<char, PCAP_ERRBUF_SIZE> message{};
    // libpcap knows each kind of link, and compiles filters only for one that it has open.
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> handle(pcap_create(options.interface.c_str(), message.data()),
                                                            pcap_close);
    if (!handle) {
        throw environment_error("cannot capture on {}: {}", quote(options.interface), message.data());
    }
    activate(handle.get(), options);
    link_ = {options.interface, options.filter, file_link_type(pcap_datalink(handle.get())), options.snap_length,
             options.stamps};
    filter_ = compile_filter(handle.get(), options.filter);
    int type = 0;
    socklen_t size = sizeof type;
    getsockopt(pcap_fileno(handle.get()), SOL_SOCKET, SO_TYPE, &type, &size);
    ring_ = std::make_unique<PacketRing>(options, pcap_datalink(handle.get()), type == SOCK_DGRAM);
    socket_ = ring_->socket();
    if (options.stamps == Stamps::kHardware) {
        hardware_ = std::make_unique<HardwareStamps>(options.interface);
    }
}

LinkState Tap::state() const {
    sockaddr_ll bound{};
    socklen_t size = sizeof bound;
    if (getsockname(socket_, reinterpret_cast<sockaddr*>(&bound), &size) == 0 && bound.sll_ifindex == 0) {
        return LinkState::kUp;
    }
    ifreq request{};
    request.ifr_ifindex = bound.sll_ifindex;
    if (ioctl(socket_, SIOCGIFNAME, &request) != 0 || ioctl(socket_, SIOCGIFFLAGS, &request) != 0) {
        return bound.sll_ifindex < 0 ? LinkState::kGone : LinkState::kDown;
    }
    if ((request.ifr_flags & IFF_UP) == 0) {
        return LinkState::kDown;
    }
    return (request.ifr_flags & IFF_RUNNING) != 0 ? LinkState::kUp : LinkState::kNoCarrier;
}

void Tap::start(std::optional<std::uint16_t> group_to_relieve) {
    const bool relieves = group_to_relieve && join_group(group_to_relieve);
    if (!relieves) {
        join_group({});
    }
    if (!attach_filter(socket_, filter_)) {
        throw environment_error("the kernel refused the filter: {}; simplify it, or raise net.core.optmem_max",
                                errno_text());
    }
    steer(relieves ? 1 : 0);
    taking_since_ns_ = accounted_until_ns_ = now_ns(CLOCK_REALTIME);
    delivered_until_monotonic_ns_ = now_ns(CLOCK_MONOTONIC);
}

/// The kernel gives each packet to one socket of a fanout group. It refuses one that is bound to another interface.
bool Tap::join_group(std::optional<std::uint16_t> group) {
    const std::uint32_t kind = PACKET_FANOUT_CBPF | (group ? 0 : PACKET_FANOUT_FLAG_UNIQUEID);
    std::uint32_t request = (kind << 16) | group.value_or(0);
    socklen_t size = sizeof request;
    if (setsockopt(socket_, SOL_PACKET, PACKET_FANOUT, &request, size) == 0 &&
        getsockopt(socket_, SOL_PACKET, PACKET_FANOUT, &request, &size) == 0) {
        group_ = static_cast<std::uint16_t>(request);
    }
    return group_.has_value();
}

/// Members are numbered as they joined. It returns once no packet is on its way to another.
void Tap::steer(std::uint32_t member) const {
    sock_filter choice{BPF_RET | BPF_K, 0, 0, member};
    const sock_fprog program{1, &choice};
    if (group_ && setsockopt(socket_, SOL_PACKET, PACKET_FANOUT_DATA, &program, sizeof program) != 0) {
        throw environment_error("cannot direct the packets of {}: {}", quote(link_.interface), errno_text());
    }
}

Tap::Stock Tap::take_stock() {
    Stock stock{0, now_ns(CLOCK_REALTIME), now_ns(CLOCK_MONOTONIC)};
    read_counters();
    stock.position = buffered_;
    return stock;
}

/// By counts and not by stamps, which may be another clock's.
void Tap::account_for(const Stock& latest) noexcept {
    const Stock oldest = delivered_ >= latest.position ? latest : awaited_stock_.value_or(latest);
    if (delivered_ < oldest.position) {
        awaited_stock_ = oldest;
        return;
    }
    awaited_stock_ = latest;
    delivered_until_monotonic_ns_ = oldest.monotonic_ns;
    if (losses_.empty()) {
        accounted_until_ns_ = oldest.real_ns - kStampLagNs;
    }
}

std::int64_t Tap::oldest_packet_ns() const noexcept {
    return delivered_until_monotonic_ns_ - HardwareStamps::kLongestWayNs;
}

std::optional<HostInstant> Tap::when_stamped(std::int64_t stamp_ns) const {
    return hardware_->clock().find(stamp_ns, oldest_packet_ns());
}

/// What is done for each packet becomes one loop. The rare paths are noinline, or they would take its registers.
[[gnu::flatten]] bool Tap::read(PacketSink& sink, std::int64_t timeout_ns) {
    pollfd ready{socket_, POLLIN, 0};
    poll(&ready, 1, static_cast<int>(timeout_ns / kMillisecond));
    if ((ready.revents & POLLERR) != 0) {
        // Reading the error clears it.
        int error = 0;
        socklen_t size = sizeof error;
        getsockopt(socket_, SOL_SOCKET, SO_ERROR, &error, &size);
        was_down_ = was_down_ || error == ENETDOWN;
    }
    if (hardware_) {
        hardware_->read_clock();
    }
    if ((ready.revents & POLLIN) == 0 || satisfied_) {
        account_for(take_stock());
        return false;
    }
    // A loss can be placed only until the freed block takes new packets, so the counters are read on both sides.
    read_counters();
    ring_->read_block([&](const CapturedPacket& packet) {
        if (!losses_.empty()) [[unlikely]] {
            report_losses(sink);
        }
        ++delivered_;
        satisfied_ = !sink.take(packet);
        return !satisfied_;
    });
    if (!satisfied_) {
        const Stock stock = take_stock();
        report_losses(sink);
        account_for(stock);
    }
    return true;
}

void Tap::drain(PacketSink& sink) {
    const Stock ended = take_stock();
    attach_filter(socket_, {kRefusePacket});
    read_counters();
    constexpr int kMostWaits = 20;
    for (int waits = 0; !satisfied_ && delivered_ < buffered_ && waits < kMostWaits;) {
        waits = read(sink, PacketRing::kBlockTimeoutNs) ? 0 : waits + 1;
    }
    if (!satisfied_) {
        sink.lose(buffered_ - std::min(delivered_, buffered_));
        delivered_ = buffered_;
        report_losses(sink);
        account_for(ended);
    }
}

/// The kernel's 32-bit counters restart at each reading.
void Tap::read_counters() {
    tpacket_stats_v3 counters{};
    socklen_t size = sizeof counters;
    getsockopt(socket_, SOL_PACKET, PACKET_STATISTICS, &counters, &size);
    buffered_ += counters.tp_packets - counters.tp_drops;
    if (counters.tp_drops > 0) {
        losses_.push_back({buffered_, counters.tp_drops});
    }
}

[[gnu::noinline]] void Tap::report_losses(PacketSink& sink) {
    for (; !losses_.empty() && losses_.front().position <= delivered_; losses_.pop_front()) {
        sink.lose(losses_.front().packets);
    }
}

}  // namespace bc635
