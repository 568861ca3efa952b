#include "engine/system/shell.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>

#include "engine/system/signals.hpp"

namespace bc635 {

/// Unlike fork, this does not make the samplers' pages fault.
int spawn_shell(const std::string& command, ShellPlace place, pid_t& shell, char* const* environment) {
    posix_spawnattr_t how;
    posix_spawnattr_init(&how);  // No signal is blocked, and the policy is SCHED_OTHER.
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    sigset_t restored = signal_set({SIGPIPE});
    int flags =
        POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (place == ShellPlace::kOwnGroup ? POSIX_SPAWN_SETPGROUP : 0);
    if (place == ShellPlace::kApart) {
        flags |= POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSCHEDULER;
        sigfillset(&restored);
        posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
    }
    posix_spawnattr_setflags(&how, static_cast<short>(flags));
    posix_spawnattr_setsigdefault(&how, &restored);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    const std::array<const char*, 4> words{"sh", "-c", command.c_str(), nullptr};
    const int error = posix_spawn(&shell, "/bin/sh", &files, &how, const_cast<char* const*>(words.data()), environment);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&how);
    return error;
}

std::string describe_exit(int wait_status) {
    return WIFSIGNALED(wait_status) ? fmt::format("by signal {}", WTERMSIG(wait_status))
                                    : fmt::format("with exit status {}", WEXITSTATUS(wait_status));
}

}  // namespace bc635
