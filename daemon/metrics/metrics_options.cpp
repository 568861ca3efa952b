#include "daemon/metrics/metrics_options.hpp"

#include <arpa/inet.h>
#include <netinet/in.h>

#include <array>
#include <cstring>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

template <typename Family>
TcpAddress stored_from(const Family& address) {
    TcpAddress stored{.size = sizeof address};
    std::memcpy(&stored.storage, &address, sizeof address);
    return stored;
}

template <typename Family>
Family stored_as(const TcpAddress& stored) noexcept {
    Family address{};
    std::memcpy(&address, &stored.storage, sizeof address);
    return address;
}

}  // namespace

TcpAddress TcpAddress::parse(std::string_view text) {
    const std::size_t colon = text.rfind(':');
    const std::string host(text.substr(0, colon));
    const std::int64_t port = colon == std::string_view::npos ? -1 : to_integer(text.substr(colon + 1)).value_or(-1);
    if (port >= 0 && port <= UINT16_MAX && host.find('\0') == std::string::npos) {
        sockaddr_in v4{.sin_family = AF_INET, .sin_port = htons(port)};
        if (inet_pton(AF_INET, host.c_str(), &v4.sin_addr) == 1) {
            return stored_from(v4);
        }
        sockaddr_in6 v6{.sin6_family = AF_INET6, .sin6_port = htons(port)};
        if (host.starts_with('[') && host.ends_with(']') &&
            inet_pton(AF_INET6, host.substr(1, host.size() - 2).c_str(), &v6.sin6_addr) == 1) {
            return stored_from(v6);
        }
    }
    throw bad_input(
        "{} is not a numeric address with a port up to 65535; give 127.0.0.1:9635 or [::1]:9635 for this machine, "
        "0.0.0.0:9635 for every network, or off",
        quote(text));
}

std::uint16_t TcpAddress::port() const noexcept {
    return ntohs(storage.ss_family == AF_INET6 ? stored_as<sockaddr_in6>(*this).sin6_port
                                               : stored_as<sockaddr_in>(*this).sin_port);
}

std::string TcpAddress::text() const {
    std::array<char, INET6_ADDRSTRLEN> host{};
    if (storage.ss_family == AF_INET6) {
        const in6_addr v6 = stored_as<sockaddr_in6>(*this).sin6_addr;
        return fmt::format("[{}]:{}", inet_ntop(AF_INET6, &v6, host.data(), host.size()), port());
    }
    const in_addr v4 = stored_as<sockaddr_in>(*this).sin_addr;
    return fmt::format("{}:{}", inet_ntop(AF_INET, &v4, host.data(), host.size()), port());
}

std::vector<Setting> metrics_settings(MetricsOptions& options) {
    return {{"metrics", "ADDRESS:PORT", "Serve Prometheus metrics there, as in 127.0.0.1:9635; off by default",
             [&options](std::string_view text) {
                 options.address = text == "off" ? std::nullopt : std::optional(TcpAddress::parse(text));
             }}};
}

}  // namespace bc635::daemon
