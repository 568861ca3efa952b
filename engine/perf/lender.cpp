// A request is a PerfRequest's bytes. The answer is a descriptor, or the text of a refusal.
#include <pwd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "engine/perf/access.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/client/socket_address.hpp"

namespace bc635 {
namespace {

constexpr const char* kPerfLoans = "/run/bc635d.perf";
/// The kinds that can be lent.
constexpr std::array kPerfKindNames{"wakeups", "switches", "guard", "symbols"};

/// One packet, with room for one descriptor.
struct LenderAnswer {
    std::array<char, 512> text{};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
    iovec part{text.data(), text.size()};
    msghdr message{.msg_iov = &part, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

void limit_lender_wait(const Fd& connection, time_t seconds) {
    const timeval limit{.tv_sec = seconds};
    setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

Fd borrow_perf(const Fd& lender, const PerfRequest& request) {
    limit_lender_wait(lender, 10);
    LenderAnswer answer;
    const ssize_t size = send(lender.get(), &request, sizeof request, MSG_NOSIGNAL) < 0
                             ? -1
                             : TEMP_FAILURE_RETRY(recvmsg(lender.get(), &answer.message, MSG_CMSG_CLOEXEC));
    if (size <= 0) {
        throw environment_error("the helper that opens perf events does not answer; see: systemctl status bc635d-perf");
    }
    const cmsghdr* passed = CMSG_FIRSTHDR(&answer.message);
    if (passed == nullptr) {
        throw environment_error("{}", std::string_view(answer.text.data(), size));
    }
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(passed), sizeof fd);
    return Fd(fd);
}

bool is_service_user() {
    passwd entry{};
    passwd* found = nullptr;
    std::array<char, 4096> text{};
    return getpwnam_r("bc635", &entry, text.data(), text.size(), &found) == 0 && found != nullptr &&
           entry.pw_uid == geteuid();
}

Fd open_if_on_loan(const Fd& connection) {
    limit_lender_wait(connection, 2);
    PerfRequest request;
    if (recv(connection.get(), &request, sizeof request, MSG_TRUNC) != sizeof request ||
        static_cast<std::size_t>(request.kind) >= kPerfKindNames.size()) {
        throw bad_input("the helper that opens perf events cannot read the request");
    }
    const auto exists = [](const Path& path) { return access(path.c_str(), F_OK) == 0; };
    if (!exists(perf_loan(request.kind)) && !exists(perf_loan(request.kind, request.cpu))) {
        throw environment_error(
            "the service may not have that perf event. Put the setting in its file, and run: systemctl restart "
            "bc635d");
    }
    return open_perf_directly(request);
}

}  // namespace

Path perf_loan(PerfKind kind, std::optional<int> cpu) {
    return fmt::format("{}/{}{}", kPerfLoans, kPerfKindNames.at(static_cast<std::size_t>(kind)),
                       cpu ? fmt::format("-{}", *cpu) : "");
}

Fd open_perf(const PerfRequest& request) {
    // Besides root, only the service's user may connect.
    const Fd lender(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
    const bool borrows = geteuid() != 0 && use_socket_path(connect, lender.get(), Path(kPerfLoans) / "socket");
    if (borrows) {
        return borrow_perf(lender, request);
    }
    try {
        return open_perf_directly(request);
    } catch (const Error&) {
        if (is_service_user()) {
            throw environment_error(
                "the helper that opens perf events cannot be reached; see: systemctl status bc635d-perf.socket");
        }
        throw;
    }
}

void answer_perf_request(const Fd& connection) {
    try {
        const Fd opened = open_if_on_loan(connection);
        const int fd = opened.get();
        LenderAnswer answer;
        cmsghdr* passed = CMSG_FIRSTHDR(&answer.message);
        passed->cmsg_len = CMSG_LEN(sizeof fd);
        passed->cmsg_level = SOL_SOCKET;
        passed->cmsg_type = SCM_RIGHTS;
        std::memcpy(CMSG_DATA(passed), &fd, sizeof fd);
        sendmsg(connection.get(), &answer.message, MSG_NOSIGNAL);
    } catch (const Error& error) {
        send(connection.get(), error.what(), std::strlen(error.what()), MSG_NOSIGNAL);
    }
}

}  // namespace bc635
