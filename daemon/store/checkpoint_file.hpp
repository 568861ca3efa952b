#pragma once

#include <optional>
#include <string>

#include "daemon/store/live_run.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::daemon {

struct Restored {
    std::optional<Checkpoint> checkpoint;
    std::string warning;  ///< If the file could not be used: why, and where it is now.
};

// A file of a newer format stays as it is. These three then use the one beside it that is named for this format.

/// Reads the file, if there is one. One that is damaged is moved aside. Throws Error if even that fails.
Restored restore_checkpoint(const Path& path);

/// Writes a result that every command can read, atomically and synced. Throws Error.
void write_checkpoint(const Path& path, const Checkpoint& checkpoint);

void remove_checkpoint(const Path& path);

/// The JSON in a file of the state folder. Throws Error, without waiting, for a pipe or a device too.
Value read_stored_json(const Path& path);

}  // namespace bc635::daemon
