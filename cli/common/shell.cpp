#include "cli/common/shell.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

int spawn_shell(std::string command, bool in_own_group, pid_t& shell) {
    sigset_t signals;
    sigemptyset(&signals);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(
        &attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF | (in_own_group ? POSIX_SPAWN_SETPGROUP : 0));
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
    std::string name = "sh";
    std::string flag = "-c";
    const std::array<char*, 4> arguments{name.data(), flag.data(), command.data(), nullptr};
    const int error = posix_spawn(&shell, "/bin/sh", &files, &attributes, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int run_shell(const std::string& command, StopRequest& stop) {
    std::signal(SIGCHLD, SIG_DFL);  // If it came to us ignored, the status would be lost.
    pid_t shell = 0;
    // In our own group, it can ask for a password and gets the terminal's Ctrl-C.
    if (const int error = spawn_shell(command, false, shell); error != 0) {
        throw environment_error("cannot start /bin/sh: {}", errno_text(error));
    }
    int status = 0;
    for (int waits_since_stop = 0; waitpid(shell, &status, WNOHANG) == 0;) {
        if (stop.wait(5 * kMillisecond)) {
            kill(shell, ++waits_since_stop < 400 ? SIGTERM : SIGKILL);
            usleep(5000);
        }
    }
    return status;
}

std::string describe_exit(int wait_status) {
    return WIFSIGNALED(wait_status) ? fmt::format("by signal {}", WTERMSIG(wait_status))
                                    : fmt::format("with exit status {}", WEXITSTATUS(wait_status));
}

}  // namespace bc635::cli
