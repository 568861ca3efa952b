#pragma once

#include <bc635/result.hpp>

#include <functional>
#include <optional>
#include <string>

#include "cli/common/context.hpp"
#include "cli/common/result_output.hpp"
#include "libbc635/base/output_file.hpp"

namespace bc635::cli {

/// --output FILE. The path is checked when the flag is read, so that a long run does not end at a mistyped folder.
Setting output_setting(Path& output);

/// Where a run's result goes: to its --output, if the path is not empty, and at the end to standard output.
class RunOutput {
public:
    /// Make it before the run. From then on neither a closed pipe nor a limit on file size ends the process. Throws
    /// Error if the file cannot be written, or is being written.
    explicit RunOutput(const Path& path);

    /// Call it often, from a thread that keeps off the measured CPUs. It saves the result so far when that is due.
    /// Returns a warning when saving begins to fail.
    std::optional<std::string> keep_current(const std::function<Result()>& so_far);
    /// Throws Error.
    void save(const Result& result);
    /// Saves the result, and prints it even if that fails.
    void deliver(const Context& context, const Result& result, const ResultStyle& style);

private:
    std::optional<OutputFile> file_;
    std::int64_t next_save_ns_;
    bool failing_ = false;
};

}  // namespace bc635::cli
