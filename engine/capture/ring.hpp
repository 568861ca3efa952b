#pragma once

#include <linux/if_packet.h>

#include <cstdint>
#include <memory>

#include "engine/capture/options.hpp"
#include "engine/capture/packet.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// A packet socket and the TPACKET_V3 blocks that the kernel fills for it. Its packets are laid out as libpcap's are,
/// without the cost of libpcap's call for each.
class PacketRing {
public:
    /// The kernel hands over a part-filled block of packets after this long.
    static constexpr std::int64_t kBlockTimeoutNs = 100 * kMillisecond;

    /// If `cooked`, the link's own header is replaced by Linux's. Its filter refuses every packet. Throws Error.
    PacketRing(const TapOptions& options, int link_type, bool cooked);

    int socket() const noexcept { return socket_.get(); }

    /// Calls `visit` with the packets of the next block, if it is ready, until that returns false.
    template <typename Visit>
    void read_block(Visit visit);

private:
    struct Unmap {
        std::size_t bytes;
        void operator()(char* start) const noexcept;
    };

    CapturedPacket packet_in(char* frame) const noexcept;

    Fd socket_;
    int link_type_;
    bool cooked_;
    std::uint32_t snap_length_;
    std::uint32_t block_bytes_;
    std::uint32_t block_count_;
    std::size_t next_block_ = 0;
    std::unique_ptr<char, Unmap> blocks_;
};

template <typename Visit>
void PacketRing::read_block(Visit visit) {
    char* const start = blocks_.get() + (next_block_ * block_bytes_);
    tpacket_hdr_v1& block = reinterpret_cast<tpacket_block_desc*>(start)->hdr.bh1;
    if ((__atomic_load_n(&block.block_status, __ATOMIC_ACQUIRE) & TP_STATUS_USER) == 0) {
        return;
    }
    char* frame = start + block.offset_to_first_pkt;
    for (std::uint32_t left = block.num_pkts; left > 0 && visit(packet_in(frame)); --left) {
        frame += reinterpret_cast<const tpacket3_hdr*>(frame)->tp_next_offset;
    }
    __atomic_store_n(&block.block_status, TP_STATUS_KERNEL, __ATOMIC_RELEASE);
    next_block_ = (next_block_ + 1) % block_count_;
}

}  // namespace bc635
