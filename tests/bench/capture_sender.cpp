// Sends 64-byte frames as fast as one CPU can, and prints how many it sent in a second. Run it in a namespace.
#include <linux/if_ether.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

int main(int argc, char** argv) {
    using namespace bc635;
    const std::int64_t count = argc == 3 ? to_integer(argv[2]).value_or(0) : 0;
    if (count <= 0) {
        std::fputs("usage: capture_sender IFACE COUNT\n", stderr);
        return 2;
    }
    const Fd raw(socket(AF_PACKET, SOCK_DGRAM, 0));
    sockaddr_ll peer{.sll_family = AF_PACKET,
                     .sll_protocol = htobe16(ETH_P_802_EX1),
                     .sll_ifindex = static_cast<int>(if_nametoindex(argv[1])),
                     .sll_halen = ETH_ALEN,
                     .sll_addr = {2, 0, 0, 0, 0, 1}};
    std::array<char, 64 - ETH_HLEN> payload{};
    iovec data{payload.data(), payload.size()};
    std::array<mmsghdr, 64> messages{};
    messages.fill({.msg_hdr = {.msg_name = &peer, .msg_namelen = sizeof peer, .msg_iov = &data, .msg_iovlen = 1}});

    const std::int64_t started_ns = now_ns(CLOCK_MONOTONIC);
    for (std::int64_t left = count; left > 0;) {
        const int sent = sendmmsg(raw.get(), messages.data(), std::min<std::int64_t>(left, messages.size()), 0);
        if (sent < 0) {
            std::perror("capture_sender");
            return 3;
        }
        left -= sent;
    }
    std::printf("%.0f\n", 1e9 * static_cast<double>(count) / static_cast<double>(now_ns(CLOCK_MONOTONIC) - started_ns));
}
