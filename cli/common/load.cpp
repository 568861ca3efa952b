#include "cli/common/load.hpp"

#include <fcntl.h>
#include <net/if.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <set>

#include "cli/common/shell.hpp"
#include "engine/system/signals.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

/// The process groups of this process's children.
std::set<pid_t> groups_of_children() {
    std::set<pid_t> groups;
    for (const std::string& name : list_folder("/proc")) {
        const std::string stat = to_integer(name) ? read_attribute(Path("/proc") / name / "stat").value_or("") : "";
        // After the program's name, which may hold anything, come the state, the parent and the group.
        const auto fields = words(std::string_view(stat).substr(stat.rfind(')') + 1));
        if (fields.size() > 2 && to_integer(fields[1]) == getpid()) {
            groups.insert(static_cast<pid_t>(to_integer(fields[2]).value_or(0)));
        }
    }
    return groups;
}

/// An ordinary user gets the right to it in a user namespace. False, with errno set, if the kernel refuses.
bool enter_own_network() {
    if (unshare(CLONE_NEWNET) != 0 && unshare(CLONE_NEWUSER | CLONE_NEWNET) != 0) {
        return false;
    }
    const Fd any(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    ifreq loopback{};
    std::string_view("lo").copy(loopback.ifr_name, IFNAMSIZ - 1);
    loopback.ifr_flags = IFF_UP;
    return ioctl(any.get(), SIOCSIFFLAGS, &loopback) == 0;
}

/// The forked process. As a subreaper it inherits the load's orphans, also those that left the load's group.
class LoadKeeper {
public:
    explicit LoadKeeper(int link) : link_(link) {
        sigset_t signals;
        sigfillset(&signals);
        sigprocmask(SIG_SETMASK, &signals, nullptr);
        std::signal(SIGCHLD, SIG_DFL);
        signals = signal_set({SIGCHLD});
        child_ends_ = Fd(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK));
        // Whatever kills the measurement by its group or its name must spare the keeper.
        setsid();
        prctl(PR_SET_NAME, "bc635-load");
        prctl(PR_SET_CHILD_SUBREAPER, 1);
        // It must not hold the result's pipe open.
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }

    LoadKeeper(const LoadKeeper&) = delete;
    LoadKeeper& operator=(const LoadKeeper&) = delete;
    ~LoadKeeper() {
        if (std::error_code ignored; !scratch_.empty()) {
            std::filesystem::remove_all(scratch_, ignored);
        }
    }

    /// Returns whether nothing of the load is left.
    bool run(const std::string& command, const LoadConfinement& confinement) {
        char go = 0;
        if (recv(link_, &go, 1, 0) != 1) {
            return true;
        }
        const std::int64_t started_ns = now_ns(CLOCK_MONOTONIC);
        const std::string failure = start(command, confinement);
        send(link_, failure.c_str(), failure.size() + 1, MSG_NOSIGNAL);
        if (!failure.empty()) {
            return true;
        }
        while (reap()) {
            if (!wait_for_a_child(link_, -1)) {
                return end_with(SIGTERM, 2 * kSecond) || end_with(SIGKILL, 5 * kSecond);
            }
        }
        const BackgroundLoad::EarlyEnd end{now_ns(CLOCK_MONOTONIC) - started_ns, shell_status_};
        send(link_, &end, sizeof end, MSG_NOSIGNAL);
        return true;
    }

private:
    /// Returns what went wrong, or nothing.
    std::string start(const std::string& command, const LoadConfinement& confinement) {
        if (const Path& folder = confinement.scratch; !folder.empty()) {
            scratch_ = mkdir(folder.c_str(), 0700) == 0 ? folder : Path();
            if (scratch_.empty() || chdir(folder.c_str()) != 0) {
                return "cannot make a scratch folder for the load: " + errno_text();
            }
        }
        if (confinement.own_network && !enter_own_network()) {
            return fmt::format("cannot give the load a network of its own: {}; run as root", errno_text());
        }
        const int error = child_ends_ ? spawn_shell(command, ShellPlace::kOwnGroup, shell_) : EMFILE;
        return error == 0 ? "" : "cannot start the load with /bin/sh: " + errno_text(error);
    }

    /// Returns whether any child is left.
    bool reap() {
        int status = 0;
        pid_t ended = 0;
        while ((ended = waitpid(-1, &status, WNOHANG)) > 0) {
            if (ended == shell_) {
                shell_status_ = status;
                shell_ = 0;
            }
        }
        return ended == 0;
    }

    /// False if the link, which may be -1 for none, has closed.
    bool wait_for_a_child(int link, int timeout_ms) const {
        std::array<pollfd, 2> watched{{{child_ends_.get(), POLLIN, 0}, {link, POLLIN, 0}}};
        poll(watched.data(), watched.size(), timeout_ms);
        signalfd_siginfo taken{};
        while (read(child_ends_.get(), &taken, sizeof taken) > 0) {
        }
        return watched[1].revents == 0;
    }

    /// Each group gets the signal once, since many programs take a second one as an order to skip their clean-up.
    bool end_with(int signal, std::int64_t patience_ns) {
        const std::int64_t deadline_ns = now_ns(CLOCK_MONOTONIC) + patience_ns;
        std::set<pid_t> signalled{0, getpgrp()};
        while (reap()) {
            if (now_ns(CLOCK_MONOTONIC) > deadline_ns) {
                return false;
            }
            std::set<pid_t> groups = groups_of_children();
            groups.insert(shell_);
            for (const pid_t group : groups) {
                if (signalled.insert(group).second) {
                    killpg(group, signal);
                    killpg(group, SIGCONT);
                }
            }
            wait_for_a_child(-1, 100);
        }
        return true;
    }

    int link_;
    Fd child_ends_;
    Path scratch_;  ///< Only one that it made.
    pid_t shell_ = 0;
    int shell_status_ = 0;
};

}  // namespace

BackgroundLoad::BackgroundLoad(const std::string& command, const LoadConfinement& confinement) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
        throw environment_error("cannot start the load: {}", errno_text());
    }
    link_ = Fd(ends[0]);
    const Fd keepers_end(ends[1]);
    std::signal(SIGCHLD, SIG_DFL);  // If it came to us ignored, the keeper's status would be lost.
    keeper_ = fork();
    if (keeper_ < 0) {
        throw environment_error("cannot start the load: {}", errno_text());
    }
    if (keeper_ == 0) {
        link_ = Fd();
        _exit([&]() noexcept { return LoadKeeper(keepers_end.get()).run(command, confinement) ? 0 : 1; }());
    }
}

void BackgroundLoad::start() {
    std::array<char, 256> failure{};
    if (send(link_.get(), "g", 1, MSG_NOSIGNAL) != 1 || recv(link_.get(), failure.data(), failure.size() - 1, 0) <= 0) {
        throw environment_error("cannot start the load: the process that starts it has gone");
    }
    if (failure[0] != 0) {
        throw environment_error("{}", failure.data());
    }
}

const std::optional<BackgroundLoad::EarlyEnd>& BackgroundLoad::early_end() {
    if (EarlyEnd end{}; recv(link_.get(), &end, sizeof end, MSG_DONTWAIT) == sizeof end) {
        early_end_ = end;
    }
    return early_end_;
}

bool BackgroundLoad::stop() noexcept {
    int status = 0;
    if (keeper_ > 0) {
        shutdown(link_.get(), SHUT_WR);
        waitpid(std::exchange(keeper_, 0), &status, 0);
    }
    return status == 0;
}

std::string describe_early_end(const BackgroundLoad::EarlyEnd& end) {
    return fmt::format("the load ended early, after {}, {}; the rest of the run was without it",
                       format_duration((end.after_ns / kMillisecond + 1) * kMillisecond),
                       describe_exit(static_cast<int>(end.wait_status)));
}

}  // namespace bc635::cli
