#pragma once

#include <bc635/value.hpp>

#include <string_view>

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

/// To standard output. Each throws Error if that cannot be written.
void print(std::string_view text);
void print_json(const Value& value);
/// One line on standard error, made printable.
void warn(std::string_view message);

/// The size of the terminal on standard output; 100 by 40 if it is none.
struct Screen {
    int columns = 100;
    int rows = 40;
    bool is_terminal = false;
};
Screen screen();

}  // namespace bc635::cli
