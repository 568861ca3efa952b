#pragma once

#include <string_view>

#include "libbc635/base/file.hpp"

namespace bc635::daemon {

/// Makes the folder if it is missing, and keeps other daemons out of it for as long as the descriptor is open.
/// `role` is "run" or "state". Throws Error, naming the holder.
Fd lock_folder(const Path& folder, std::string_view role, mode_t mode);

}  // namespace bc635::daemon
