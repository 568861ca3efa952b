#include "cli/common/shell.hpp"

#include <sys/wait.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

int run_shell(const std::string& command, StopRequest& stop) {
    std::signal(SIGCHLD, SIG_DFL);  // If it came to us ignored, the status would be lost.
    pid_t shell = 0;
    // In our own group, it can ask for a password and gets the terminal's Ctrl-C.
    if (const int error = spawn_shell(command, ShellPlace::kOurGroup, shell); error != 0) {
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

}  // namespace bc635::cli
