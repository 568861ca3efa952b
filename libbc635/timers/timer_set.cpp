#include "libbc635/timers/timer_set.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "libbc635/base/time.hpp"
#include "libbc635/client/socket_address.hpp"

namespace bc635::timers {
namespace {

constexpr std::int64_t kPatienceNs = 5 * kSecond;

/// errno as the API reports it.
int socket_failure() noexcept {
    switch (errno) {
        case EAGAIN:
            return -ETIMEDOUT;
        case ECONNRESET:
            return -EPIPE;
        case ECONNREFUSED:
            return -ENOENT;
        default:
            return -errno;
    }
}

/// 1 if it is readable, 0 if the time is up, or -errno.
int await_readable(int fd, std::int64_t deadline_ns) noexcept {
    const std::int64_t left_ns = deadline_ns - now_ns(CLOCK_MONOTONIC);
    if (left_ns <= 0) {
        return 0;
    }
    pollfd wanted{.fd = fd, .events = POLLIN};
    const timespec timeout = to_timespec(left_ns);
    const int ready = ppoll(&wanted, 1, &timeout, nullptr);
    return ready < 0 ? -errno : ready;
}

int receive_welcome(int fd, Welcome& welcome) noexcept {
    const std::int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + kPatienceNs;
    for (;;) {
        const ssize_t size = recv(fd, &welcome, sizeof welcome, MSG_DONTWAIT);
        if (size == sizeof welcome) {
            return welcome.version == kWireVersion ? -welcome.error_number : -EPROTO;
        }
        if (size >= 0) {
            return size == 0 ? -EPIPE : -EPROTO;
        }
        if (errno != EAGAIN) {
            return socket_failure();
        }
        if (await_readable(fd, deadline_ns) == 0) {
            return -ETIMEDOUT;
        }
    }
}

}  // namespace

int TimerSet::open(const Path& run_folder, std::uint32_t capacity) {
    Fd socket = connect_patiently(run_folder / kTimerSocketName, kPatienceNs);
    return socket ? open(std::move(socket), capacity) : socket_failure();
}

int TimerSet::open(Fd socket, std::uint32_t capacity) {
    const std::int64_t before_ns = now_ns(CLOCK_MONOTONIC);
    // This fails if the service has refused already, and then its Welcome says why.
    const Hello hello{.capacity = capacity};
    send(socket.get(), &hello, sizeof hello, MSG_NOSIGNAL);
    Welcome welcome;
    if (const int outcome = receive_welcome(socket.get(), welcome); outcome != 0) {
        return outcome;
    }
    if (welcome.now_ns < before_ns || welcome.now_ns > now_ns(CLOCK_MONOTONIC)) {
        return -EXDEV;
    }
    timings_.reserve(capacity);
    capacity_ = capacity;
    socket_ = std::move(socket);
    return 0;
}

int TimerSet::send_order(const Order& order) noexcept {
    while (send(fd(), &order, sizeof order, MSG_NOSIGNAL) < 0) {
        if (errno != EINTR) {
            return socket_failure();
        }
    }
    return 0;
}

int TimerSet::add(const Timing& timing, TimerId* id) {
    if (!timing.valid(now_ns(CLOCK_MONOTONIC))) {
        return -EINVAL;
    }
    if (timings_.size() >= capacity_) {
        return -ENOSPC;
    }
    const TimerId next = last_id_ + 1;
    timings_.emplace(next, timing);
    if (const int outcome = send_order({Order::Kind::kAdd, next, timing}); outcome != 0) {
        timings_.erase(next);
        return outcome;
    }
    last_id_ = next;
    if (id != nullptr) {
        *id = next;
    }
    return 0;
}

int TimerSet::cancel(TimerId id) noexcept {
    if (!timings_.contains(id)) {
        return -ENOENT;
    }
    const int outcome = send_order({Order::Kind::kCancel, id});
    if (outcome == 0) {
        timings_.erase(id);
    }
    return outcome;
}

int TimerSet::wait(std::span<bc635_wakeup> room, std::int64_t timeout_ns) noexcept {
    const bool endless = timeout_ns < 0;
    const std::int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + std::min(timeout_ns, BC635_TIMERS_MAX_SPAN_NS);
    for (;;) {
        const int count = receive(room, endless ? 0 : MSG_DONTWAIT);
        if (count != 0 && count != -EAGAIN) {
            return count;
        }
        if (count == -EAGAIN) {
            const int ready = await_readable(fd(), endless ? now_ns(CLOCK_MONOTONIC) + kDay : deadline_ns);
            if (ready < 0 || (ready == 0 && !endless)) {
                return ready;
            }
        }
    }
}

/// It takes no more ids than there is room for, so the descriptor stays readable for the rest. 0 if all were stale.
int TimerSet::receive(std::span<bc635_wakeup> room, int flags) noexcept {
    std::array<TimerId, 4 * kIdsPerWrite> ids;
    const ssize_t size = recv(fd(), ids.data(), std::min(ids.size(), room.size()) * sizeof(TimerId), flags);
    if (size <= 0) {
        return size == 0 || errno == ECONNRESET ? -EPIPE : -errno;
    }
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    int count = 0;
    for (const TimerId id : std::span(ids).first(size / sizeof(TimerId))) {
        count += take_if_due(id, now, room[count]) ? 1 : 0;
    }
    return count;
}

bool TimerSet::take_if_due(TimerId id, std::int64_t now, bc635_wakeup& wakeup) noexcept {
    const auto found = timings_.find(id);
    if (found == timings_.end() || found->second.due_ns > now) {
        return false;
    }
    Timing& timing = found->second;
    wakeup = {.id = id, .due_ns = timing.due_ns};
    wakeup.overruns = timing.advance(now);
    if (timing.period_ns == 0) {
        timings_.erase(found);
    }
    return true;
}

}  // namespace bc635::timers
