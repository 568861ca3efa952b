#include "daemon/applications/loop_door.hpp"

#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "daemon/applications/memory_reader.hpp"

namespace bc635::daemon {
namespace {

constexpr std::size_t kMostCallers = 64;
constexpr std::int64_t kCallerPatienceNs = 5 * kSecond;
constexpr int kMostCallersInTurn = 8;

/// Every descriptor that came with the message.
std::vector<Fd> descriptors_in(msghdr& message) {
    std::vector<Fd> files;
    for (cmsghdr* part = CMSG_FIRSTHDR(&message); part != nullptr; part = CMSG_NXTHDR(&message, part)) {
        for (std::size_t at = 0; part->cmsg_type == SCM_RIGHTS && CMSG_LEN(at + sizeof(int)) <= part->cmsg_len;
             at += sizeof(int)) {
            int fd = -1;
            std::memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
            files.emplace_back(fd);
        }
    }
    return files;
}

/// 0, or the error number for the program.
int check_offer(Program& program, bool is_whole, const std::vector<Fd>& files) {
    constexpr std::int64_t kSameClockNs = 10 * kMillisecond;
    loops::Hello& hello = program.hello;
    hello.name.back() = '\0';
    if (!is_whole || hello.protocol != loops::kLoopProtocol || files.size() != 1 || !is_run_name(hello.name.data()) ||
        !loops::is_loop_timing(hello.period_ns, hello.deadline_ns)) {
        return EPROTO;
    }
    if (const std::int64_t own_ns = loops::unix_offset_now_ns();
        hello.unix_offset_ns < own_ns - kSameClockNs || hello.unix_offset_ns > own_ns + kSameClockNs) {
        return EXDEV;
    }
    try {
        program.memory = MemoryReader::map(files[0].get());
    } catch (const Error& error) {
        return error.kind() == Error::Kind::kBadInput ? EPROTO : ENOMEM;
    }
    program.process = Fd(static_cast<int>(syscall(SYS_pidfd_open, program.peer.pid, 0)));
    return 0;
}

}  // namespace

LoopDoor::Caller::Caller(EventLoop& loop, Fd socket, Peer peer)
    : program{.socket = std::move(socket), .peer = peer},
      watch(std::in_place, loop, program.socket.get()),
      patience(loop) {}

LoopDoor::LoopDoor(EventLoop& loop, const Path& run_folder, Admit admit, Refuse refuse)
    : loop_(loop),
      admit_(std::move(admit)),
      refuse_(std::move(refuse)),
      socket_(run_folder / loops::kLoopSocketName),
      acceptor_(loop, socket_.fd(), kMostCallersInTurn, [this](Fd socket) { greet(std::move(socket)); }) {}

void LoopDoor::greet(Fd socket) {
    const std::optional<Peer> peer = peer_of(socket.get());
    if (!peer) {
        return;
    }
    // The library speaks at once, so the silent give way. It also tries again.
    if (callers_.size() == kMostCallers) {
        callers_.pop_front();
    }
    const auto caller = callers_.emplace(callers_.end(), loop_, std::move(socket), *peer);
    caller->patience.after(kCallerPatienceNs, [this, caller] { callers_.erase(caller); });
    hear(caller);
}

void LoopDoor::hear(std::list<Caller>::iterator caller) {
    iovec data{&caller->program.hello, sizeof(loops::Hello)};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t size = recvmsg(caller->program.socket.get(), &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (size < 0 && errno == EAGAIN) {
        caller->watch->when_readable([this, caller] { hear(caller); });
        return;
    }
    caller->watch.reset();
    Program program = std::move(caller->program);
    callers_.erase(caller);
    if (size > 0) {
        const int refusal = check_offer(program, size == sizeof(loops::Hello), descriptors_in(message));
        refusal == 0 ? admit_(std::move(program)) : refuse_(program, refusal);
    }
}

}  // namespace bc635::daemon
