#pragma once

#include <unistd.h>

#include <string>

namespace bc635 {

enum class ShellPlace {
    kOurGroup,
    kOwnGroup,
    kApart,  ///< In its own session, at ordinary priority, and with none of our other descriptors or ignored signals.
};

/// Starts /bin/sh with no input, and its output on standard error. Returns 0 or an error number.
int spawn_shell(const std::string& command, ShellPlace place, pid_t& shell, char* const* environment = environ);

/// "with exit status 1" or "by signal 9".
std::string describe_exit(int wait_status);

}  // namespace bc635
