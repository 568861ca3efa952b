#include "engine/capture/ring.hpp"

#include <linux/if_ether.h>
#include <linux/net_tstamp.h>
#include <net/if.h>
#include <pcap/pcap.h>
#include <pcap/sll.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "engine/capture/filter.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr int kVlanTagBytes = 4;

/// Each block costs a wake-up with cold caches. But slow traffic uses up a block at each timeout, however large it is.
std::uint32_t ring_block_bytes(std::uint64_t buffer_bytes) noexcept {
    return std::clamp(std::bit_floor(buffer_bytes / 32), 256 * kKibibyte, kMebibyte);
}

/// The kernel leaves room before a packet's bytes.
template <typename Header>
void prepend_header(char*& bytes, Header header, const sockaddr_ll& from, std::size_t address_offset) noexcept {
    bytes -= sizeof header;
    std::memcpy(bytes, &header, sizeof header);
    std::memcpy(bytes + address_offset, from.sll_addr, std::min<std::size_t>(from.sll_halen, SLL_ADDRLEN));
}

void add_cooked_header(char*& bytes, const sockaddr_ll& from, int link_type) noexcept {
    if (link_type == DLT_LINUX_SLL2) {
        prepend_header(bytes,
                       sll2_header{from.sll_protocol,
                                   0,
                                   htobe32(from.sll_ifindex),
                                   htobe16(from.sll_hatype),
                                   from.sll_pkttype,
                                   from.sll_halen,
                                   {}},
                       from, offsetof(sll2_header, sll2_addr));
    } else {
        prepend_header(
            bytes,
            sll_header{
                htobe16(from.sll_pkttype), htobe16(from.sll_hatype), htobe16(from.sll_halen), {}, from.sll_protocol},
            from, offsetof(sll_header, sll_addr));
    }
}

/// The kernel or the network card has taken it out. Its place is before the header's last field, the protocol.
void restore_vlan_tag(char*& bytes, const tpacket3_hdr& header, std::size_t header_bytes) noexcept {
    const bool names_kind = (header.tp_status & TP_STATUS_VLAN_TPID_VALID) != 0;
    const std::array<std::uint16_t, 2> tag{htobe16(names_kind ? header.hv1.tp_vlan_tpid : ETH_P_8021Q),
                                           htobe16(static_cast<std::uint16_t>(header.hv1.tp_vlan_tci))};
    const std::size_t offset = header_bytes - sizeof(std::uint16_t);
    bytes -= kVlanTagBytes;
    std::memmove(bytes, bytes + kVlanTagBytes, offset);
    std::memcpy(bytes + offset, tag.data(), kVlanTagBytes);
}

}  // namespace

PacketRing::PacketRing(const TapOptions& options, int link_type, bool cooked)
    : socket_(::socket(AF_PACKET, (cooked ? SOCK_DGRAM : SOCK_RAW) | SOCK_CLOEXEC, 0)),
      link_type_(link_type),
      cooked_(cooked),
      snap_length_(options.snap_length),
      block_bytes_(ring_block_bytes(options.buffer_bytes)),
      block_count_((options.buffer_bytes + block_bytes_ - 1) / block_bytes_),
      blocks_(nullptr, {std::size_t{block_count_} * block_bytes_}) {
    const auto require = [&](bool done, std::string_view step) {
        if (!done) {
            throw environment_error("cannot capture on {}: {}: {}", quote(options.interface), step, errno_text());
        }
    };
    const auto set = [this](int level, int option, const auto& value) {
        return setsockopt(socket(), level, option, &value, sizeof value) == 0;
    };
    // With SO_TIMESTAMPNS the kernel stamps a packet as it arrives, and not as it reaches this socket.
    require(socket_ && attach_filter(socket(), {kRefusePacket}) && set(SOL_SOCKET, SO_TIMESTAMPNS, 1) &&
                set(SOL_PACKET, PACKET_VERSION, int{TPACKET_V3}) && set(SOL_PACKET, PACKET_RESERVE, kVlanTagBytes),
            "no packet socket");
    require(options.stamps == Stamps::kKernel || set(SOL_PACKET, PACKET_TIMESTAMP, int{SOF_TIMESTAMPING_RAW_HARDWARE}),
            "no hardware stamps");

    const tpacket_req3 layout{
        block_bytes_, block_count_, block_bytes_, block_count_, kBlockTimeoutNs / kMillisecond, 0, 0};
    require(set(SOL_PACKET, PACKET_RX_RING, layout), "no room for its buffer");
    void* const blocks = mmap(nullptr, blocks_.get_deleter().bytes, PROT_READ | PROT_WRITE, MAP_SHARED, socket(), 0);
    require(blocks != MAP_FAILED, "no room for its buffer");
    blocks_.reset(static_cast<char*>(blocks));

    const bool every = options.interface == kEveryInterface;
    const int index = every ? 0 : static_cast<int>(if_nametoindex(options.interface.c_str()));
    const sockaddr_ll address{.sll_family = AF_PACKET, .sll_protocol = htobe16(ETH_P_ALL), .sll_ifindex = index};
    require((every || index != 0) && bind(socket(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0,
            "it cannot be bound");
    require(!options.promiscuous ||
                set(SOL_PACKET, PACKET_ADD_MEMBERSHIP, packet_mreq{.mr_ifindex = index, .mr_type = PACKET_MR_PROMISC}),
            "it cannot be promiscuous");
}

void PacketRing::Unmap::operator()(char* start) const noexcept {
    munmap(start, bytes);
}

CapturedPacket PacketRing::packet_in(char* frame) const noexcept {
    // Another CPU wrote the block, so each line of it would be a miss.
    constexpr std::size_t kLookahead = 2048;
    __builtin_prefetch(frame + kLookahead);
    __builtin_prefetch(frame + kLookahead + 64);
    __builtin_prefetch(frame + kLookahead + 128);

    const auto& header = *reinterpret_cast<const tpacket3_hdr*>(frame);
    char* const original = frame + header.tp_mac;
    char* bytes = original;
    if (cooked_) {
        add_cooked_header(bytes, *reinterpret_cast<const sockaddr_ll*>(frame + sizeof header), link_type_);
    } else if (link_type_ == DLT_CAN_SOCKETCAN && header.tp_snaplen >= sizeof(std::uint32_t)) [[unlikely]] {
        // Files have the frame's identifier in network byte order.
        std::uint32_t identifier = 0;
        std::memcpy(&identifier, bytes, sizeof identifier);
        identifier = htobe32(identifier);
        std::memcpy(bytes, &identifier, sizeof identifier);
    }
    if ((header.tp_status & TP_STATUS_VLAN_VALID) != 0 &&
        (link_type_ == DLT_LINUX_SLL || (link_type_ == DLT_EN10MB && header.tp_snaplen >= 2 * ETH_ALEN))) {
        restore_vlan_tag(bytes, header, cooked_ ? SLL_HDR_LEN : ETH_HLEN);
    }
    const auto added = static_cast<std::uint32_t>(original - bytes);
    return {(header.tp_sec * kSecond) + header.tp_nsec,
            {bytes, std::min(header.tp_snaplen + added, snap_length_)},
            header.tp_len + added,
            (header.tp_status & TP_STATUS_TS_RAW_HARDWARE) != 0};
}

}  // namespace bc635
