#include "tests/guest/agent/flood.hpp"

#include <linux/if_ether.h>
#include <net/if.h>
#include <netpacket/packet.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::guest {

void flood(const char* interface) {
    const Fd raw(socket(AF_PACKET, SOCK_DGRAM, 0));
    const sockaddr_ll everyone{.sll_family = AF_PACKET,
                               .sll_protocol = htobe16(ETH_P_802_EX1),
                               .sll_ifindex = static_cast<int>(if_nametoindex(interface)),
                               .sll_halen = ETH_ALEN,
                               .sll_addr = {0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF}};
    if (!raw || everyone.sll_ifindex == 0) {
        throw environment_error("cannot send on {}: {}", interface, errno_text());
    }
    const std::array<char, ETH_ZLEN - ETH_HLEN> payload{};
    for (;;) {
        // Frames are lost until the link is up, which does no harm.
        sendto(raw.get(), payload.data(), payload.size(), 0, reinterpret_cast<const sockaddr*>(&everyone),
               sizeof everyone);
        usleep(3000);  // Much faster, and an emulated CPU on a loaded host has no time for anything else.
    }
}

}  // namespace bc635::guest
