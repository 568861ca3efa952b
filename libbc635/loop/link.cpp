#include "libbc635/loop/link.hpp"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "libbc635/client/socket_address.hpp"

namespace bc635::loops {
namespace {

constexpr std::int64_t kAnswerPatienceNs = 5 * kSecond;
constexpr std::int64_t kFarewellPatienceNs = kSecond;
constexpr std::int64_t kOfferIntervalNs = 200 * kMillisecond;
constexpr std::int64_t kRefusedIntervalNs = kSecond;

bool send_hello(int socket, Hello hello, int memory) noexcept {
    hello.unix_offset_ns = unix_offset_now_ns();
    iovec data{&hello, sizeof hello};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof memory)> control{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    cmsghdr* rights = CMSG_FIRSTHDR(&message);
    *rights = {.cmsg_len = CMSG_LEN(sizeof memory), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    std::memcpy(CMSG_DATA(rights), &memory, sizeof memory);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == sizeof hello;
}

/// To the CPUs of init, which are those for housekeeping, and off the ones that the application has chosen.
void leave_inherited_cpus() noexcept {
    cpu_set_t inherited;
    cpu_set_t others;
    if (sched_getaffinity(0, sizeof inherited, &inherited) == 0 && sched_getaffinity(1, sizeof others, &others) == 0) {
        CPU_AND(&inherited, &inherited, &others);
        CPU_XOR(&others, &others, &inherited);
        sched_setaffinity(0, sizeof others, &others);  // It changes nothing if none is left.
    }
}

}  // namespace

Link::Link(std::vector<Path> folders, const Hello& hello, Fd memory)
    : folders_(std::move(folders)), hello_(hello), memory_(std::move(memory)) {
    offer();
    if (socket_) {
        listen(kAnswerPatienceNs);
    }
}

void Link::offer() {
    for (const Path& folder : folders_) {
        Fd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        if (socket && use_socket_path(connect, socket.get(), folder / kLoopSocketName) &&
            send_hello(socket.get(), hello_, memory_.get())) {
            socket_ = std::move(socket);
            return;
        }
        // A folder that is closed to this user, as under sudo, shows no daemon.
        if (errno == EACCES && identify_file(folder / kLoopSocketName)) {
            refusal_ = EACCES;
        }
    }
}

bool Link::listen(std::int64_t patience_ns) noexcept {
    std::array<pollfd, 2> watched{{{stop_.get(), POLLIN}, {socket_.get(), POLLIN}}};
    const std::int64_t until_ns = now_ns(CLOCK_MONOTONIC) + patience_ns;
    for (int ready = -1; ready < 0;) {
        const timespec left = to_timespec(std::max<std::int64_t>(until_ns - now_ns(CLOCK_MONOTONIC), 0));
        if (ready = ppoll(watched.data(), watched.size(), &left, nullptr); ready < 0 && errno != EINTR) {
            return false;
        }
    }
    if (watched[1].revents != 0) {
        std::int32_t answer = 0;
        const bool answered = recv(socket_.get(), &answer, sizeof answer, 0) == sizeof answer;
        if (answered) {
            refusal_ = answer >= 0 && answer < 4096 ? answer : EPROTO;
        }
        if (!answered || answer != 0) {
            socket_ = Fd();
        }
    }
    return watched[0].revents == 0;
}

/// If no thread can be had, `finish` still hands everything over.
void Link::keep_offering() noexcept {
    constexpr std::size_t kStackBytes = 256U << 10;  // Small, for applications that lock all their memory.
    const auto run = [](void* argument) -> void* {
        Link& link = *static_cast<Link*>(argument);
        pthread_setname_np(pthread_self(), "bc635-loop");
        leave_inherited_cpus();
        while (link.listen(link.socket_ ? kDay : link.refusal_ != 0 ? kRefusedIntervalNs : kOfferIntervalNs)) {
            try {
                link.socket_ ? void() : link.offer();
            } catch (const std::bad_alloc&) {
                // The next offer may do better.
            }
        }
        return nullptr;
    };
    stop_ = Fd(eventfd(0, EFD_CLOEXEC));
    sigset_t all;
    sigfillset(&all);
    const sched_param ordinary{};
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, kStackBytes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setinheritsched(&attributes, PTHREAD_EXPLICIT_SCHED);
    pthread_attr_setschedpolicy(&attributes, SCHED_OTHER);
    pthread_attr_setschedparam(&attributes, &ordinary);
    if (pthread_t thread{}; stop_ && pthread_create(&thread, &attributes, run, this) == 0) {
        thread_ = thread;
    }
    pthread_attr_destroy(&attributes);
}

void Link::stop_thread() noexcept {
    if (const auto thread = std::exchange(thread_, std::nullopt)) {
        eventfd_write(stop_.get(), 1);
        pthread_join(*thread, nullptr);
    }
    stop_ = Fd();
}

void Link::finish() {
    stop_thread();
    listen(0);
    if (!socket_) {
        offer();
    }
    shutdown(socket_.get(), SHUT_WR);
    // First the answer, if that is still to come, and then the end.
    const std::int64_t until_ns = now_ns(CLOCK_MONOTONIC) + kFarewellPatienceNs;
    for (int step = 0; step < 2 && socket_; ++step) {
        listen(until_ns - now_ns(CLOCK_MONOTONIC));
    }
}

}  // namespace bc635::loops
