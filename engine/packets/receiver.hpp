#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "engine/packets/numbered_packet.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// Its times are on CLOCK_MONOTONIC, unless they say otherwise.
struct Datagram {
    std::int64_t read_ns = 0;
    std::int64_t read_unix_ns = 0;
    /// Nothing if the kernel made none, or its clock may have been stepped since.
    std::optional<std::int64_t> kernel_ns;
    std::optional<std::int64_t> device_ns;  ///< On the network card's clock.
    /// Since when the thread has been reading those that were queued before it; `read_ns` if it waited for this one.
    std::int64_t busy_since_ns = 0;
    std::uint64_t flow = 0;
    std::optional<NumberedPacket> numbered;
};

/// The waiting application: a UDP socket, and the loop of a real-time thread that passes what it reads to one reader.
class Receiver {
public:
    /// Gets nothing until `listen`. Both throw Error.
    explicit Receiver(const std::string& interface);
    void listen(std::uint16_t port);

    /// For the thread. It allocates nothing, and at the end reads what is queued.
    void serve(const std::atomic<bool>& stopping) noexcept;

    /// Those since the last call. Throws Error if the socket has failed.
    std::vector<Datagram> take();
    /// Those that found no room, in the socket or on the way to the reader.
    std::uint64_t dropped() const noexcept;
    std::span<const std::byte> memory() const noexcept { return std::as_bytes(std::span(ring_)); }

private:
    /// More than the socket holds.
    static constexpr std::size_t kRoom = 32'768;

    void pass_on(const Datagram& datagram) noexcept;

    Fd socket_;
    bool has_ipv6_ = true;
    std::vector<Datagram> ring_ = std::vector<Datagram>(kRoom);
    std::atomic<std::uint64_t> head_{0};
    std::atomic<std::uint64_t> tail_{0};
    std::atomic<std::uint64_t> overflowed_{0};
    std::atomic<int> failure_{0};
};

}  // namespace bc635
