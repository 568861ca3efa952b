#pragma once

#include <string>

#include "engine/options/command_line.hpp"
#include "libbc635/client/folders.hpp"
#include "libbc635/formats/load.hpp"

namespace bc635::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitCheckFailed = 1;

/// The flags that every command takes.
struct Context {
    Folders folders;
    bool json = false;
    std::string measurement;  ///< Only the commands that take --measurement set it.
    ReadOptions reading;      ///< Only the commands that take a RESULT set it.
};

}  // namespace bc635::cli
