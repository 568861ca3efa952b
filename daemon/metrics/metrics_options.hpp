#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/options/setting.hpp"

namespace bc635::daemon {

/// An IPv4 or IPv6 address with a port. Names are not looked up, so that a start never waits for a resolver.
struct TcpAddress {
    sockaddr_storage storage{};
    socklen_t size = sizeof storage;

    /// Reads "127.0.0.1:9635" or "[::1]:9635". Throws Error.
    static TcpAddress parse(std::string_view text);

    std::uint16_t port() const noexcept;
    std::string text() const;

    bool operator==(const TcpAddress& other) const { return text() == other.text(); }
};

struct MetricsOptions {
    std::optional<TcpAddress> address;  ///< Nothing while metrics are off. Port 0 lets the kernel choose.

    bool operator==(const MetricsOptions&) const = default;
};

std::vector<Setting> metrics_settings(MetricsOptions& options);

}  // namespace bc635::daemon
