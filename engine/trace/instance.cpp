#include "engine/trace/instance.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "engine/system/tracefs_root.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Where the service's unit shows it `instances`, since only root may enter the folder above that.
constexpr const char* kLentInstances = "/run/bc635d.traces";

/// It waits for its input to close. The kernel may close a dead process's trace files a moment after that.
constexpr const char* kJanitorScript =
    "trap '' HUP INT TERM; read -r _; for _ in 1 2 3 4 5 6 7 8 9 10; do"
    " [ -d \"$1\" ] || exit 0; rmdir \"$1\" && exit 0; sleep 0.2; done";

std::string path_of(const Fd& folder) {
    return fmt::format("/proc/self/fd/{}", folder.get());
}

/// For a process that was killed together with its janitor. The kernel refuses to remove an instance that is in use,
/// which protects those of processes that this one cannot see. A new one is not in use yet, so its age protects it.
void remove_abandoned_instances(const Fd& root) {
    const std::int64_t in_use_if_made_before_ns = now_ns(CLOCK_MONOTONIC) - 5 * kSecond;
    for (const std::string& name : list_folder(path_of(root) + "/instances")) {
        const auto parts = split(name, '-');
        if (parts.size() == 3 && parts[0] == "bc635" && to_integer(parts[1]) &&
            to_integer(parts[2]).value_or(kUnbounded) < in_use_if_made_before_ns &&
            access(fmt::format("/proc/{}/exe", parts[1]).c_str(), F_OK) != 0 && errno == ENOENT) {
            unlinkat(root.get(), ("instances/" + name).c_str(), AT_REMOVEDIR);
        }
    }
}

Error instance_denied(int error_number) {
    const char* fix = error_number == EACCES  ? ". Run as root; the service gets one by: systemctl reload bc635d"
                      : error_number == EROFS ? ". Make it writable for this service or container"
                      : error_number == EPERM ? ". The kernel's lockdown or a security module forbids tracing"
                                              : "";
    return environment_error("cannot make a trace instance in {}/instances: {}{}", kTracefsMountPoint,
                             errno_text(error_number), fix);
}

}  // namespace

TraceInstance::TraceInstance() {
    if (!claim_lent()) {
        root_ = open_tracefs();
        remove_abandoned_instances(root_);
        name_ = fmt::format("bc635-{}-{}", getpid(), now_ns(CLOCK_MONOTONIC));
        if (mkdirat(root_.get(), ("instances/" + name_).c_str(), 0700) != 0) {
            throw instance_denied(errno);
        }
        start_janitor();
        instance_ = tracefs_instance_alloc(path_of(root_).c_str(), name_.c_str());
    }
    if (instance_ != nullptr) {
        free_buffer_ = open("free_buffer", O_WRONLY);
    }
    if (!free_buffer_ || tracefs_instance_file_write(instance_, "trace_options", "disable_on_free") < 0) {
        const int error_number = errno;
        remove();
        throw instance_denied(error_number);
    }
}

TraceInstance::~TraceInstance() {
    remove();
}

bool TraceInstance::claim_lent() {
    for (const std::string& name : list_folder(kLentInstances)) {
        const Path folder = Path(kLentInstances) / name;
        Fd claim = name.starts_with(kLentInstancePrefix) ? open_file(folder / "tracing_on", O_WRONLY) : Fd();
        if (claim && flock(claim.get(), LOCK_EX | LOCK_NB) == 0) {
            claim_ = std::move(claim);
            instance_ = tracefs_instance_alloc(folder.c_str(), nullptr);
            return true;
        }
    }
    return false;
}

/// A dead process's tracepoints stay on, and slow every context switch, until its instance is removed.
/// A shell, since a fork of this process would make each page that a sampler writes fault once more. It has a session
/// of its own and blocks signals, to outlive whatever ends this process.
void TraceInstance::start_janitor() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return;
    }
    const Fd input(ends[0]);
    lifeline_ = Fd(ends[1]);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addfchdir_np(&actions, root_.get());
    posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    sigset_t all;
    sigfillset(&all);
    sigdelset(&all, SIGCHLD);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);
    const std::string folder = "instances/" + name_;
    const std::array<const char*, 6> arguments{"sh", "-c", kJanitorScript, "bc635-janitor", folder.c_str(), nullptr};
    const std::array<const char*, 2> environment{"PATH=/usr/bin:/bin", nullptr};
    if (posix_spawn(&janitor_, "/bin/sh", &actions, &attributes, const_cast<char* const*>(arguments.data()),
                    const_cast<char* const*>(environment.data())) != 0) {
        janitor_ = 0;
    }
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
}

void TraceInstance::remove() noexcept {
    free_buffer_ = Fd();
    tracefs_instance_free(instance_);
    if (root_ && unlinkat(root_.get(), ("instances/" + name_).c_str(), AT_REMOVEDIR) == 0 && janitor_ > 0) {
        kill(janitor_, SIGKILL);
    }
    lifeline_ = Fd();
    while (janitor_ > 0 && waitpid(janitor_, nullptr, 0) < 0 && errno == EINTR) {
    }
}

Fd TraceInstance::open(const std::string& file, int flags) const {
    return Fd(tracefs_instance_file_open(instance_, file.c_str(), flags | O_CLOEXEC));
}

std::optional<std::string> TraceInstance::read(const std::string& file) const {
    const Fd fd = open(file, O_RDONLY);
    return fd ? std::optional(read_all(fd.get(), file, 1U << 20)) : std::nullopt;
}

void TraceInstance::write(const std::string& file, const std::string& text) const {
    if (tracefs_instance_file_write(instance_, file.c_str(), text.c_str()) < 0) {
        throw environment_error("tracefs refuses {} for {}: {}", quote(text), file, errno_text());
    }
}

}  // namespace bc635
