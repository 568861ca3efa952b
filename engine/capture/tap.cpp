#include "engine/capture/tap.hpp"

#include <linux/if_packet.h>
#include <net/if.h>
#include <pcap/pcap.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <utility>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr const char* kEveryInterface = "any";
constexpr sock_filter kRefusePacket{BPF_RET | BPF_K, 0, 0, 0};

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
    pcap_set_buffer_size(handle, static_cast<int>(options.buffer_bytes));
    pcap_set_promisc(handle, options.promiscuous ? 1 : 0);
    pcap_set_timeout(handle, Tap::kBlockTimeoutNs / kMillisecond);
    const int precision = pcap_set_tstamp_precision(handle, PCAP_TSTAMP_PRECISION_NANO);
    const int status = precision != 0 ? precision : pcap_activate(handle);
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
    if (status < 0 || status == PCAP_WARNING_PROMISC_NOTSUP) {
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

Tap::Tap(const TapOptions& options) : handle_(nullptr, pcap_close) {
    if (!interface_exists(options.interface)) {
        throw unknown_interface(options.interface);
    }
    if (options.promiscuous && options.interface == kEveryInterface) {
        // libpcap would go on without it, and miss the packets that were asked for.
        throw bad_input("'any' cannot be promiscuous; name one interface");
    }
    std::array<char, PCAP_ERRBUF_SIZE> message{};
    handle_.reset(pcap_create(options.interface.c_str(), message.data()));
    if (!handle_) {
        throw environment_error("cannot capture on {}: {}", quote(options.interface), message.data());
    }
    activate(handle_.get(), options);
    pcap_setnonblock(handle_.get(), 1, message.data());
    socket_ = pcap_fileno(handle_.get());
    link_ = {options.interface, options.filter, file_link_type(pcap_datalink(handle_.get())), options.snap_length};
    filter_ = take_over_filtering(handle_.get(), options.filter);
    attach_filter(socket_, {kRefusePacket});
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

void Tap::start() {
    read_counters();
    unfiltered_ = std::exchange(buffered_, 0);
    losses_.clear();
    started_ns_ = now_ns(CLOCK_REALTIME);
    if (!attach_filter(socket_, filter_)) {
        throw environment_error("the kernel refused the filter: {}; simplify it, or raise net.core.optmem_max",
                                errno_text());
    }
}

bool Tap::read(PacketSink& sink, std::int64_t timeout_ns) {
    pollfd ready{socket_, POLLIN, 0};
    poll(&ready, 1, static_cast<int>(timeout_ns / kMillisecond));
    if ((ready.revents & POLLERR) != 0) {
        // Reading the error clears it.
        int error = 0;
        socklen_t size = sizeof error;
        getsockopt(socket_, SOL_SOCKET, SO_ERROR, &error, &size);
        was_down_ = was_down_ || error == ENETDOWN;
    }
    if ((ready.revents & POLLIN) == 0 || satisfied_) {
        return false;
    }
    sink_ = &sink;
    // A loss can be placed only until the freed block takes new packets, so the counters are read on both sides.
    read_counters();
    const auto callback = [](unsigned char* self, const pcap_pkthdr* header, const unsigned char* bytes) {
        reinterpret_cast<Tap*>(self)->deliver(*header, bytes);
    };
    pcap_dispatch(handle_.get(), -1, callback, reinterpret_cast<unsigned char*>(this));
    if (sink_failure_) {
        std::rethrow_exception(std::exchange(sink_failure_, nullptr));
    }
    if (!satisfied_) {
        read_counters();
        report_losses();
    }
    return true;
}

void Tap::drain(PacketSink& sink) {
    attach_filter(socket_, {kRefusePacket});
    read_counters();
    constexpr int kMostWaits = 20;
    for (int waits = 0; !satisfied_ && delivered_ < buffered_ && waits < kMostWaits;) {
        waits = read(sink, kBlockTimeoutNs) ? 0 : waits + 1;
    }
    if (!satisfied_) {
        sink.lose(buffered_ - std::min(delivered_, buffered_));
        delivered_ = buffered_;
        sink_ = &sink;
        report_losses();
    }
}

/// The kernel's 32-bit counters restart at each reading. pcap_stats would sum them in 32 bits, and read sysfs too.
void Tap::read_counters() {
    tpacket_stats_v3 counters{};
    socklen_t size = sizeof counters;
    getsockopt(socket_, SOL_PACKET, PACKET_STATISTICS, &counters, &size);
    buffered_ += counters.tp_packets - counters.tp_drops;
    if (counters.tp_drops > 0) {
        losses_.push_back({buffered_, counters.tp_drops});
    }
}

void Tap::report_losses() {
    for (; !losses_.empty() && losses_.front().position <= delivered_; losses_.pop_front()) {
        sink_->lose(losses_.front().packets);
    }
}

void Tap::deliver(const pcap_pkthdr& header, const unsigned char* bytes) {
    // With nanosecond precision, tv_usec holds nanoseconds.
    const std::int64_t host_ns = header.ts.tv_sec * kSecond + header.ts.tv_usec;
    if (unfiltered_ > 0 && host_ns < started_ns_) {
        --unfiltered_;
        return;
    }
    unfiltered_ = 0;
    try {
        report_losses();
        ++delivered_;
        satisfied_ = !sink_->take({host_ns, {reinterpret_cast<const char*>(bytes), header.caplen}, header.len});
    } catch (const std::exception&) {
        // It must not pass through libpcap.
        sink_failure_ = std::current_exception();
        satisfied_ = true;
    }
    if (satisfied_) {
        pcap_breakloop(handle_.get());
    }
}

}  // namespace bc635
