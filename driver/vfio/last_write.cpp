#include "driver/vfio/last_write.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdint>

#include "libbc635/base/errors.hpp"

namespace bc635 {

LastWrite::LastWrite(int fd, off_t position) : fd_(fd), position_(position) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) == 0) {
        watched_end_ = Fd(ends[0]);
        living_end_ = Fd(ends[1]);
        // The guard inherits the mask, so it outlasts a SIGTERM to the whole service and runs none of our handlers.
        sigset_t all;
        sigset_t earlier;
        sigfillset(&all);
        pthread_sigmask(SIG_SETMASK, &all, &earlier);
        guard_ = clone(stand_guard, stack_.data() + stack_.size(), CLONE_VM, this);
        pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
    }
    if (guard_ < 0) {
        throw environment_error(
            "cannot start the process that masks the card after a crash ({}); raise the limit on processes or files",
            errno_text());
    }
}

LastWrite::~LastWrite() {
    kill(guard_, SIGKILL);
    while (waitpid(guard_, nullptr, __WALL) < 0 && errno == EINTR) {
    }
}

/// The C library does not know of this process, so it makes only bare system calls.
int LastWrite::stand_guard(void* self) noexcept {
    const auto& owner = *static_cast<const LastWrite*>(self);
    const int watched = owner.watched_end_.get();
    syscall(SYS_setsid);
    syscall(SYS_prctl, PR_SET_NAME, "bc635-guard");

    // Its copies of the card's lock, the sockets and the pipe's other end must not keep those open.
    int first = 0;
    for (const int kept : {std::min(watched, owner.fd_), std::max(watched, owner.fd_)}) {
        if (first < kept) {
            syscall(SYS_close_range, first, kept - 1, 0);
        }
        first = kept + 1;
    }
    syscall(SYS_close_range, first, ~0U, 0);

    std::uint32_t zero = 0;
    if (syscall(SYS_read, watched, &zero, 1) == 0) {
        syscall(SYS_pwrite64, owner.fd_, &zero, sizeof zero, owner.position_);
    }
    return 0;
}

}  // namespace bc635
