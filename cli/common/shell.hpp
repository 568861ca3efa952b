#pragma once

#include <sys/types.h>

#include <string>

#include "cli/common/run_watch.hpp"

namespace bc635::cli {

/// Starts /bin/sh with no input, and its output on standard error. Returns 0 or an error number.
int spawn_shell(std::string command, bool in_own_group, pid_t& shell);

/// Waits for the command and returns its wait status. A request to stop ends the shell. Throws Error.
int run_shell(const std::string& command, StopRequest& stop);

/// "with exit status 1" or "by signal 9".
std::string describe_exit(int wait_status);

}  // namespace bc635::cli
