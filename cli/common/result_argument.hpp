#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

#include "analysis/judge/rounds.hpp"
#include "cli/common/context.hpp"

namespace bc635::cli {

inline constexpr const char* kResultArgumentHelp =
    "A file, a folder of runs, - for standard input, a saved run's name, live, live:NAME or history:FROM..TO";

/// Gives the reading flags to each of the program's commands that has a RESULT argument.
void add_reading_flags(Command& program, ReadOptions& options);

/// Reads a RESULT argument. `-`, `live`, `live:NAME` and `history:` come first, then a file or a folder, then a saved
/// run, which is read from the state folder if no daemon answers. `FILE@2` and `FILE@ns` choose a run and a unit for
/// that file alone. Throws Error.
NamedResult read_result_argument(const Context& context, const std::string& argument);

/// One RESULT argument or more.
Setting results_setting(std::vector<std::string>& arguments);
/// An argument that is given twice is read once. Spans of history have their days as rounds, if every side has enough.
std::vector<NamedResult> read_result_arguments(const Context& context, const std::vector<std::string>& arguments);

}  // namespace bc635::cli
