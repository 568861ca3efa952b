#pragma once

#include <functional>

#include "daemon/config/options.hpp"

/// The service's steps as root, around a daemon that runs as the ordinary user `lend_to`.
namespace bc635::daemon {

/// Makes the user the owner of the files that these options need. For a card that no driver holds, it loads uio_bc635
/// first. It may be repeated at any time. What cannot be lent is left for the daemon to report. Throws Error for an
/// unknown user, or without root.
void lend_files(const Options& options);

/// Lends what the file's settings need, and calls `reload` as the user. It then takes back what only the old settings
/// needed or, if that throws, what only the new ones did.
void lend_for_reload(const Options& flags, const std::function<void()>& reload);

/// Opens the perf events that are on loan for whoever asks on the socket from systemd, until nobody has for a moment.
/// So a start, a restart and a reload all get fresh events in one way.
void serve_perf_loans();

}  // namespace bc635::daemon
