#pragma once

#include <string>

#include "engine/measure/options.hpp"

/// The service's steps as root, around a daemon that runs as an ordinary user.
namespace bc635::daemon {

/// Makes the user the owner of the files that these options need, and notes who had them. For a card that no driver
/// holds, it loads uio_bc635 first. It may be repeated at any time. What cannot be lent is left for the daemon to
/// report. Throws Error for an unknown user, or without root.
void lend_files(const MeasureOptions& options, const std::string& user);

/// Gives them back. If the daemon did not end by itself, the IRQ's affinity is put back too. Throws Error.
void take_back_files(bool daemon_was_killed);

}  // namespace bc635::daemon
