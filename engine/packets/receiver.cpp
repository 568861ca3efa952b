#include "engine/packets/receiver.hpp"

#include <linux/net_tstamp.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>

#include "engine/packets/udp_end.hpp"
#include "libbc635/clock/stretch.hpp"

namespace bc635 {
namespace {

/// One call of recvmsg.
class SocketMessage {
public:
    /// False, with errno set, if there is none.
    bool receive(int socket, int flags) noexcept {
        header_.msg_namelen = sizeof from_;
        header_.msg_controllen = control_.size();
        size_ = recvmsg(socket, &header_, flags);
        return size_ >= 0;
    }

    std::string_view payload() const noexcept { return {bytes_.data(), static_cast<std::size_t>(size_)}; }
    std::uint64_t flow() const noexcept {
        return std::hash<std::string_view>{}({reinterpret_cast<const char*>(&from_), header_.msg_namelen});
    }

    /// 0 is the kernel's, and 2 the network card's.
    std::optional<std::int64_t> stamp(std::size_t index) const noexcept {
        std::array<timespec, 3> stamps{};
        const cmsghdr* const part = CMSG_FIRSTHDR(&header_);
        if (part != nullptr && part->cmsg_level == SOL_SOCKET && part->cmsg_type == SO_TIMESTAMPING &&
            part->cmsg_len >= CMSG_LEN(sizeof stamps)) {
            std::memcpy(stamps.data(), CMSG_DATA(part), sizeof stamps);
        }
        const timespec& one = stamps[index];
        constexpr std::int64_t kYear2200 = 7'258'118'400;
        const bool is_made = (one.tv_sec > 0 || one.tv_nsec > 0) && one.tv_sec >= 0 && one.tv_sec < kYear2200;
        return is_made ? std::optional(one.tv_sec * kSecond + one.tv_nsec) : std::nullopt;
    }

private:
    /// One more than a numbered packet, so that a longer one cannot pass for it.
    std::array<char, sizeof(NumberedPacket::Bytes) + 1> bytes_{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(3 * sizeof(timespec))> control_{};
    sockaddr_in6 from_{};
    iovec piece_{bytes_.data(), bytes_.size()};
    msghdr header_{.msg_name = &from_, .msg_iov = &piece_, .msg_iovlen = 1, .msg_control = control_.data()};
    ssize_t size_ = 0;
};

}  // namespace

Receiver::Receiver(const std::string& interface) : socket_(socket(AF_INET6, SOCK_DGRAM | SOCK_CLOEXEC, 0)) {
    if (!socket_) {
        has_ipv6_ = false;
        socket_ = Fd(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    }
    const auto set = [this](int level, int option, int value) {
        return setsockopt(socket_.get(), level, option, &value, sizeof value) == 0;
    };
    // With SO_TIMESTAMPNS as well, a stamp that is missing would read as the time of recvmsg.
    constexpr int kStamps = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE | SOF_TIMESTAMPING_RX_HARDWARE |
                            SOF_TIMESTAMPING_RAW_HARDWARE;
    if (!socket_ || !set(SOL_SOCKET, SO_TIMESTAMPING, kStamps) || (has_ipv6_ && !set(IPPROTO_IPV6, IPV6_V6ONLY, 0))) {
        throw environment_error("cannot make a UDP socket with stamps: {}", errno_text());
    }
    constexpr int kBufferBytes = 4 << 20;
    if (!set(SOL_SOCKET, SO_RCVBUFFORCE, kBufferBytes)) {
        set(SOL_SOCKET, SO_RCVBUF, kBufferBytes);
    }
    confine_socket(socket_, interface);
}

void Receiver::listen(std::uint16_t port) {
    const sockaddr_in6 six{.sin6_family = AF_INET6, .sin6_port = htobe16(port)};
    const sockaddr_in four{.sin_family = AF_INET, .sin_port = htobe16(port)};
    if ((has_ipv6_ ? bind(socket_.get(), reinterpret_cast<const sockaddr*>(&six), sizeof six)
                   : bind(socket_.get(), reinterpret_cast<const sockaddr*>(&four), sizeof four)) != 0) {
        throw environment_error("cannot listen on UDP port {}: {}; choose another --port", port, errno_text());
    }
}

void Receiver::serve(const std::atomic<bool>& stopping) noexcept {
    SocketMessage message;
    HostMoment base = HostMoment::read();
    bool stepped = false;  // Until the queue has been empty, a stamp may be from either side of the step.
    std::int64_t busy_since_ns = 0;
    for (std::size_t left = kRoom; left > 0;) {
        const bool is_ending = stopping;
        const std::int64_t asked_ns = now_ns(CLOCK_REALTIME);
        if (!message.receive(socket_.get(), is_ending || stepped ? MSG_DONTWAIT : 0)) {
            if (errno != EINTR && (errno != EAGAIN || is_ending)) {
                failure_ = errno == EAGAIN ? 0 : errno;
                return;
            }
            stepped = stepped && errno != EAGAIN;
            continue;
        }
        std::int64_t read_ns = now_ns(CLOCK_REALTIME);
        if (const HostMoment now = HostMoment::read(); now.step_since(base) != 0) {
            base = now;
            read_ns = now.real_ns;
            stepped = true;
        }
        // One offset for all, so that the times between stamps stay exact.
        const std::int64_t offset_ns = base.real_ns - base.monotonic_ns;
        const std::optional<std::int64_t> stamp_ns = stepped ? std::nullopt : message.stamp(0);
        if (stamp_ns.value_or(asked_ns) >= asked_ns) {
            busy_since_ns = read_ns - offset_ns;
        }
        pass_on({read_ns - offset_ns, read_ns, stamp_ns ? std::optional(*stamp_ns - offset_ns) : std::nullopt,
                 message.stamp(2), busy_since_ns, message.flow(), NumberedPacket::decode(message.payload())});
        left -= is_ending ? 1 : 0;
    }
}

void Receiver::pass_on(const Datagram& datagram) noexcept {
    const std::uint64_t head = head_.load(std::memory_order_relaxed);
    if (head - tail_.load(std::memory_order_acquire) == kRoom) {
        ++overflowed_;
        return;
    }
    ring_[head % kRoom] = datagram;
    head_.store(head + 1, std::memory_order_release);
}

std::vector<Datagram> Receiver::take() {
    if (failure_ != 0) {
        throw environment_error("cannot read the socket: {}", errno_text(failure_));
    }
    std::vector<Datagram> taken;
    const std::uint64_t head = head_.load(std::memory_order_acquire);
    for (std::uint64_t next = tail_.load(std::memory_order_relaxed); next != head; ++next) {
        taken.push_back(ring_[next % kRoom]);
    }
    tail_.store(head, std::memory_order_release);
    return taken;
}

std::uint64_t Receiver::dropped() const noexcept {
    std::array<std::uint32_t, SK_MEMINFO_VARS> facts{};
    socklen_t size = sizeof facts;
    getsockopt(socket_.get(), SOL_SOCKET, SO_MEMINFO, facts.data(), &size);
    return facts[SK_MEMINFO_DROPS] + overflowed_;
}

}  // namespace bc635
