#pragma once

#include <vector>

#include "libbc635/base/file.hpp"

namespace bc635 {

inline constexpr const char* kSocketName = "control.sock";

/// --run-dir and --state-dir as given; empty where they were not.
struct Folders {
    Path run;
    Path state;

    bool operator==(const Folders&) const = default;
};

/// Where a daemon keeps its files: as given, else from the environment, else the service's folders for root and the
/// XDG folders for other users.
Folders daemon_folders(const Folders& given);

/// Where a client looks, in order: as given or from the environment, else the user's own daemon and then the service.
std::vector<Path> run_folders_to_try(const Path& given);
std::vector<Path> state_folders_to_try(const Path& given);

}  // namespace bc635
