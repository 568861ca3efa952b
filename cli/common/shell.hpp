#pragma once

#include <string>

#include "cli/common/stop_request.hpp"
#include "engine/system/shell.hpp"

namespace bc635::cli {

/// Waits for the command and returns its wait status. A request to stop ends the shell. Throws Error.
int run_shell(const std::string& command, StopRequest& stop);

}  // namespace bc635::cli
