#include "engine/capture/packet_file.hpp"

#include <linux/if_ether.h>
#include <netinet/in.h>
#include <pcap/pcap.h>

#include <algorithm>
#include <array>
#include <memory>

#include "engine/capture/filter.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// What a packet that was cut short lacks reads as nothing, or as zero.
std::string_view bytes_at(std::string_view bytes, std::size_t offset, std::size_t size = std::string_view::npos) {
    return bytes.substr(std::min(offset, bytes.size()), size);
}

unsigned number_at(std::string_view bytes, std::size_t offset, std::size_t size) {
    unsigned number = 0;
    for (const char byte : bytes_at(bytes, offset, size)) {
        number = (number << 8) | static_cast<unsigned char>(byte);
    }
    return number;
}

void dissect_ip(std::string_view bytes, FiledPacket& packet) {
    const unsigned version = number_at(bytes, 0, 1) >> 4;
    if (version != 4 && version != 6) {
        return;
    }
    const unsigned protocol = number_at(bytes, version == 4 ? 9 : 6, 1);
    packet.flow.assign(1, static_cast<char>(protocol));
    packet.flow += version == 4 ? bytes_at(bytes, 12, 8) : bytes_at(bytes, 8, 32);
    const bool is_later_fragment = version == 4 && (number_at(bytes, 6, 2) & 0x1FFF) != 0;
    if (is_later_fragment || (protocol != IPPROTO_UDP && protocol != IPPROTO_TCP)) {
        return;
    }
    const std::string_view inner = bytes_at(bytes, version == 4 ? 4 * (number_at(bytes, 0, 1) & 0xF) : 40);
    packet.flow += bytes_at(inner, 0, 4);
    if (protocol == IPPROTO_UDP) {
        packet.udp_payload = bytes_at(bytes_at(inner, 0, number_at(inner, 4, 2)), 8);
    }
}

void dissect_frame(int link, std::string_view bytes, FiledPacket& packet) {
    packet.flow.clear();
    packet.udp_payload = {};
    if (link == DLT_RAW || link == DLT_IPV4 || link == DLT_IPV6 || link == DLT_NULL || link == DLT_LOOP) {
        dissect_ip(bytes_at(bytes, link == DLT_NULL || link == DLT_LOOP ? 4 : 0), packet);
        return;
    }
    if (link != DLT_EN10MB && link != DLT_LINUX_SLL && link != DLT_LINUX_SLL2) {
        return;
    }
    std::size_t inner = link == DLT_EN10MB ? ETH_HLEN : link == DLT_LINUX_SLL ? 16 : 20;
    unsigned type = number_at(bytes, link == DLT_LINUX_SLL2 ? 0 : inner - 2, 2);
    for (; type == ETH_P_8021Q || type == ETH_P_8021AD; inner += 4) {
        type = number_at(bytes, inner + 2, 2);
    }
    if (type == ETH_P_IP || type == ETH_P_IPV6) {
        dissect_ip(bytes_at(bytes, inner), packet);
    } else {
        packet.flow = bytes_at(bytes, 0, inner);
    }
}

}  // namespace

bool starts_packet_file(std::string_view head) noexcept {
    // pcapng; and pcap with micro- and nanoseconds, in both byte orders.
    constexpr std::array kMagics{0x0A0D0D0AU, 0xA1B2C3D4U, 0xD4C3B2A1U, 0xA1B23C4DU, 0x4D3CB2A1U};
    const unsigned magic = number_at(head, 0, 4);
    // Text may start with pcapng's line ends, but does not go on with its mark of the byte order.
    const unsigned order = number_at(head, 8, 4);
    return std::ranges::count(kMagics, magic) > 0 &&
           (magic != kMagics[0] || order == 0x1A2B3C4DU || order == 0x4D3C2B1AU);
}

std::optional<std::string> read_packet_file(std::FILE* file, const std::string& filter,
                                            const std::function<void(const FiledPacket&)>& visit) {
    std::array<char, PCAP_ERRBUF_SIZE> message{};
    const std::unique_ptr<pcap_t, void (*)(pcap_t*)> handle(
        pcap_fopen_offline_with_tstamp_precision(file, PCAP_TSTAMP_PRECISION_NANO, message.data()), pcap_close);
    if (!handle) {
        std::fclose(file);
        throw bad_input("cannot read its packets: {}", message.data());
    }
    set_filter_of(handle.get(), filter);
    const int link = pcap_datalink(handle.get());
    FiledPacket packet;
    pcap_pkthdr* header = nullptr;
    const u_char* bytes = nullptr;
    int outcome = 0;
    while ((outcome = pcap_next_ex(handle.get(), &header, &bytes)) == 1) {
        constexpr std::int64_t kYear2096 = 4'000'000'000;
        if (header->ts.tv_sec < 0 || header->ts.tv_sec >= kYear2096 || header->ts.tv_usec < 0 ||
            header->ts.tv_usec >= kSecond) {
            return "a packet's time is not between 1970 and 2096";
        }
        packet.unix_ns = header->ts.tv_sec * kSecond + header->ts.tv_usec;
        dissect_frame(link, {reinterpret_cast<const char*>(bytes), header->caplen}, packet);
        visit(packet);
    }
    return outcome == PCAP_ERROR_BREAK ? std::nullopt : std::optional<std::string>(pcap_geterr(handle.get()));
}

}  // namespace bc635
