#include "daemon/metrics/tcp_address.hpp"

#include <arpa/inet.h>

#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {

TcpAddress TcpAddress::parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const std::string host(text.substr(0, colon));
    const std::int64_t port = colon == std::string_view::npos ? -1 : to_integer(text.substr(colon + 1)).value_or(-1);
    if (port >= 0 && port <= UINT16_MAX && host.find('\0') == std::string::npos) {
        sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
        if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
            return {.v4 = v4};
        }
        sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
        if (host.starts_with('[') && host.ends_with(']') &&
            inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6.sin6_addr) == 1) {
            return {.v6 = v6};
        }
    }
    throw bad_input(
        "{} is not a numeric address with a port up to 65535; give 127.0.0.1:9635 or [::1]:9635 for this machine, "
        "0.0.0.0:9635 for every network, or off",
        quote(text));
}

std::string TcpAddress::text() const {
    std::array<char, INET6_ADDRSTRLEN> host{};
    return any.sa_family == AF_INET6
               ? fmt::format("[{}]:{}", inet_ntop(AF_INET6, &v6.sin6_addr, host.data(), host.size()), port())
               : fmt::format("{}:{}", inet_ntop(AF_INET, &v4.sin_addr, host.data(), host.size()), port());
}

}  // namespace bc635::daemon
