#pragma once

#include <optional>
#include <string>

#include "daemon/store/live_run.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

struct Restored {
    std::optional<Checkpoint> checkpoint;
    std::string damage;  ///< If the file could not be used: why, and where it is now.
};

/// Reads the file, if there is one. One that cannot be used is moved aside. Throws Error if even that fails.
Restored restore_checkpoint(const Path& path);

/// Writes a result that every command can read, atomically and synced. Throws Error.
void write_checkpoint(const Path& path, const Checkpoint& checkpoint);

/// The JSON in a file of the state folder. Throws Error, without waiting, for a pipe or a device too.
Value read_stored_json(const Path& path);

}  // namespace bc635::daemon
