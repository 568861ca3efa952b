#include "engine/timers/dispatcher.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::timers {
namespace {

enum PollKey : std::uint64_t { kStopKey, kTimerKey, kListenerKey, kFirstClientKey };

// What is due is served after every turn, so these bound how long busy clients can hold it up.
constexpr std::size_t kEventsPerTurn = 16;
constexpr std::size_t kOrdersPerTurn = 32;
constexpr int kNewcomersPerTurn = 8;

constexpr std::int64_t kAcceptPauseNs = 100 * kMillisecond;

template <typename Message>
Message take_message(std::string_view& bytes) {
    Message message;
    bytes.copy(reinterpret_cast<char*>(&message), sizeof message);
    bytes.remove_prefix(sizeof message);
    return message;
}

void send_welcome(const Fd& socket, int error_number) {
    const Welcome welcome{.error_number = error_number, .now_ns = now_ns(CLOCK_MONOTONIC)};
    send(socket.get(), &welcome, sizeof welcome, MSG_DONTWAIT | MSG_NOSIGNAL);
}

/// Room for all of a client's timers at once, and little more, so that one that stops reading is soon found out.
void fit_send_buffer(const Fd& socket, std::uint32_t capacity) {
    const int bytes = 4096 + 32 * static_cast<int>(capacity);
    setsockopt(socket.get(), SOL_SOCKET, SO_SNDBUF, &bytes, sizeof bytes);
}

}  // namespace

Dispatcher::Dispatcher(const DispatcherLimits& limits, int listener)
    : listener_(listener),
      poller_(epoll_create1(EPOLL_CLOEXEC)),
      kernel_timer_(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC)),
      stop_signal_(eventfd(0, EFD_CLOEXEC)),
      sets_(limits.sets, limits.sets_per_process),
      room_(limits.timers, limits.timers_per_process),
      agenda_([this](ClientId client, std::span<const TimerId> ids) { return deliver(client, ids); }),
      next_client_(kFirstClientKey) {
    if (!poller_ || !kernel_timer_ || !stop_signal_ || !watch(EPOLL_CTL_ADD, stop_signal_.get(), kStopKey, EPOLLIN) ||
        !watch(EPOLL_CTL_ADD, kernel_timer_.get(), kTimerKey, EPOLLIN) ||
        (listener_ >= 0 && !watch(EPOLL_CTL_ADD, listener_, kListenerKey, EPOLLIN))) {
        throw environment_error("cannot start the timer service: {}", errno_text());
    }
}

bool Dispatcher::watch(int operation, int fd, std::uint64_t key, std::uint32_t events) noexcept {
    epoll_event event{.events = events, .data = {.u64 = key}};
    return epoll_ctl(poller_.get(), operation, fd, &event) == 0;
}

void Dispatcher::run() {
    try {
        while (take_turn()) {
            figures_.sets = sets_.taken();
            figures_.reserved = room_.taken();
            figures_.timers = agenda_.size();
            figures_.served = agenda_.totals().served;
            figures_.overruns = agenda_.totals().overruns;
        }
    } catch (...) {
        links_.clear();
        throw;
    }
    links_.clear();
}

void Dispatcher::stop() noexcept {
    eventfd_write(stop_signal_.get(), 1);
}

Value Dispatcher::figures() const {
    return Value::Object{
        {"sets", figures_.sets.load()},         {"set_limit", sets_.limit()},
        {"stalled", figures_.stalled.load()},   {"refused", figures_.refused.load()},
        {"dropped", figures_.dropped.load()},   {"active", figures_.timers.load()},
        {"reserved", figures_.reserved.load()}, {"timer_limit", room_.limit()},
        {"served", figures_.served.load()},     {"kernel_wakeups", figures_.wakeups.load()},
        {"overruns", figures_.overruns.load()},
    };
}

/// Under PREEMPT_RT a timerfd expires in a kernel thread of the lowest priority, which any real-time task can hold up,
/// but a real-time thread's own timeout expires in the interrupt. An ordinary thread's has too much slack to be of use.
/// False if it has not waited.
bool Dispatcher::wait_as_realtime_thread() {
    sched_param scheduling{};
    if (!armed_ns_ || sched_getparam(0, &scheduling) != 0 || scheduling.sched_priority == 0) {
        return false;
    }
    pollfd any_event{.fd = poller_.get(), .events = POLLIN};
    const timespec left = to_timespec(std::max<std::int64_t>(*armed_ns_ - now_ns(CLOCK_MONOTONIC), 0));
    ppoll(&any_event, 1, &left, nullptr);
    return true;
}

bool Dispatcher::take_turn() {
    std::array<epoll_event, kEventsPerTurn> events;
    const int count = epoll_wait(poller_.get(), events.data(), events.size(), wait_as_realtime_thread() ? 0 : -1);
    if (count < 0 && errno != EINTR) {
        throw environment_error("the timer service cannot wait: {}", errno_text());
    }
    for (const epoll_event& event : std::span(events).first(std::max(count, 0))) {
        const std::uint64_t key = event.data.u64;
        if (key == kStopKey) {
            return false;
        }
        if (key == kListenerKey) {
            accept_clients();
        } else if (key != kTimerKey) {
            attend(key, event.events);
        }
    }
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    figures_.wakeups += armed_ns_ && *armed_ns_ <= now ? 1 : 0;
    agenda_.serve(now);
    if (accept_again_ns_ && *accept_again_ns_ <= now) {
        accept_again_ns_.reset();
        watch(EPOLL_CTL_MOD, listener_, kListenerKey, EPOLLIN);
    }
    arm();
    return true;
}

/// Setting the timer also clears its expiry, so it is never read: once it has expired, the next wake-up is another.
void Dispatcher::arm() {
    std::optional<std::int64_t> wake_ns = agenda_.next_wake_ns();
    if (accept_again_ns_) {
        wake_ns = std::min(*accept_again_ns_, wake_ns.value_or(*accept_again_ns_));
    }
    if (wake_ns != armed_ns_) {
        const itimerspec setting{.it_value = to_timespec(wake_ns.value_or(0))};
        if (timerfd_settime(kernel_timer_.get(), TFD_TIMER_ABSTIME, &setting, nullptr) != 0) {
            throw environment_error("the timer service cannot set its timer: {}", errno_text());
        }
        armed_ns_ = wake_ns;
    }
}

void Dispatcher::accept_clients() {
    for (int i = 0; i < kNewcomersPerTurn; ++i) {
        Fd socket(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC));
        if (!socket) {
            // Without a free descriptor the listener stays readable, and the loop would spin.
            if (errno != EAGAIN) {
                watch(EPOLL_CTL_MOD, listener_, kListenerKey, 0);
                accept_again_ns_ = now_ns(CLOCK_MONOTONIC) + kAcceptPauseNs;
            }
            return;
        }
        admit(std::move(socket));
    }
}

void Dispatcher::admit(Fd socket) {
    ucred peer{};
    socklen_t size = sizeof peer;
    getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size);
    const ClientId client = next_client_++;
    int refusal = sets_.take(peer.pid, 1);
    if (refusal == 0 && !watch(EPOLL_CTL_ADD, socket.get(), client, EPOLLIN)) {
        sets_.give_back(peer.pid, 1);
        refusal = EBUSY;
    }
    if (refusal != 0) {
        ++figures_.refused;
        send_welcome(socket, refusal);
        return;
    }
    links_.emplace(client, Link{.socket = std::move(socket), .process = peer.pid});
}

void Dispatcher::attend(ClientId client, std::uint32_t events) {
    Link& link = links_.at(client);
    if ((events & (EPOLLHUP | EPOLLERR)) != 0 || ((events & EPOLLIN) != 0 && !receive(client, link))) {
        hang_up(client);
    } else if ((events & EPOLLOUT) != 0) {
        set_stalled(client, link, false);
        agenda_.resume(client, now_ns(CLOCK_MONOTONIC));
    }
}

/// False if the client has left, or must.
bool Dispatcher::receive(ClientId client, Link& link) {
    std::array<char, kOrdersPerTurn * sizeof(Order)> buffer;
    const std::size_t kept = link.unfinished.copy(buffer.data(), buffer.size());
    const ssize_t size = recv(link.socket.get(), buffer.data() + kept, buffer.size() - kept, MSG_DONTWAIT);
    if (size <= 0) {
        return size < 0 && errno == EAGAIN;
    }
    std::string_view bytes(buffer.data(), kept + size);
    if (link.capacity == 0 && bytes.size() >= sizeof(Hello) && !greet(link, take_message<Hello>(bytes))) {
        ++figures_.refused;
        return false;
    }
    while (bytes.size() >= sizeof(Order)) {
        if (!carry_out(client, link, take_message<Order>(bytes))) {
            ++figures_.dropped;
            return false;
        }
    }
    link.unfinished = bytes;
    return true;
}

bool Dispatcher::greet(Link& link, const Hello& hello) {
    int refusal = EPROTO;
    if (hello.version == kWireVersion) {
        const bool fits = hello.capacity > 0 && hello.capacity <= BC635_TIMERS_MAX_CAPACITY;
        refusal = fits ? room_.take(link.process, hello.capacity) : EINVAL;
    }
    if (refusal == 0) {
        link.capacity = hello.capacity;
        fit_send_buffer(link.socket, link.capacity);
    }
    send_welcome(link.socket, refusal);
    return refusal == 0;
}

/// The library checks all this first, so an order that fails comes from something else.
bool Dispatcher::carry_out(ClientId client, const Link& link, const Order& order) {
    if (order.kind == Order::Kind::kCancel) {
        agenda_.cancel(client, order.id);
        return true;
    }
    return order.kind == Order::Kind::kAdd && order.timing.valid(now_ns(CLOCK_MONOTONIC)) &&
           agenda_.size(client) < link.capacity && agenda_.add(client, order.id, order.timing);
}

bool Dispatcher::deliver(ClientId client, std::span<const TimerId> ids) {
    Link& link = links_.at(client);
    const ssize_t sent = send(link.socket.get(), ids.data(), ids.size_bytes(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent == static_cast<ssize_t>(ids.size_bytes())) {
        return true;
    }
    if (sent < 0 && errno == EAGAIN) {
        set_stalled(client, link, true);
    } else {
        shutdown(link.socket.get(), SHUT_RDWR);  // The agenda is at work; the next turn finds the hang-up.
    }
    return false;
}

void Dispatcher::set_stalled(ClientId client, Link& link, bool stalled) {
    figures_.stalled += static_cast<int>(stalled) - static_cast<int>(std::exchange(link.stalled, stalled));
    watch(EPOLL_CTL_MOD, link.socket.get(), client, stalled ? EPOLLIN | EPOLLOUT : EPOLLIN);
}

void Dispatcher::hang_up(ClientId client) {
    const Link& link = links_.at(client);
    watch(EPOLL_CTL_DEL, link.socket.get(), client, 0);
    figures_.stalled -= static_cast<int>(link.stalled);
    sets_.give_back(link.process, 1);
    room_.give_back(link.process, link.capacity);
    agenda_.remove_client(client);
    links_.erase(client);
}

}  // namespace bc635::timers
