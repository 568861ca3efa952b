#pragma once

#include <bc635/result.hpp>

#include "cli/common/context.hpp"
#include "cli/common/result_output.hpp"

namespace bc635::cli {

/// --output FILE. The path is checked when the flag is read, so that a long run does not end at a mistyped folder.
Setting output_setting(Path& output);

/// Saves the result if there is a path, and prints it even if that fails.
void deliver_result(const Context& context, const Result& result, const ResultStyle& style, const Path& output);

}  // namespace bc635::cli
