#pragma once

#include <netinet/in.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace bc635::daemon {

/// An IPv4 or IPv6 address with a port. Names are not looked up, so that a start never waits for a resolver.
struct TcpAddress {
    union {
        sockaddr_in6 v6{};  ///< The larger. Both have the family and the port in the same place.
        sockaddr_in v4;
        sockaddr any;
    };

    /// Reads "127.0.0.1:9635" or "[::1]:9635". Throws Error.
    static TcpAddress parse(std::string_view text);

    std::uint16_t port() const noexcept { return ntohs(v6.sin6_port); }
    std::string text() const;

    bool operator==(const TcpAddress& other) const { return text() == other.text(); }
};

}  // namespace bc635::daemon
