#include "cli/common/stop_at.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

/// Under the first name that is free. Only its owner may read it, since it holds kernel addresses.
Path write_new_trace_file(const std::string& content) {
    for (int number = 1;; ++number) {
        Path path = std::filesystem::absolute(fmt::format("bc635-trace-{}.dat", number));
        const Fd file = open_file(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        if (file && write_all(file.get(), content)) {
            return path;
        }
        if (const int error_number = errno; file || error_number != EEXIST) {
            if (file) {
                unlink(path.c_str());
            }
            throw environment_error("cannot write {}: {}", path.native(), errno_text(error_number));
        }
    }
}

}  // namespace

std::vector<Setting> stop_at_settings(MeasureOptions& options) {
    return {{"stop-at", "DURATION", "End the run at the first sample above this, and save the kernel's trace",
             [&options](std::string_view text) { options.stop_at_ns = parse_duration(text, kMicrosecond, kHour); }},
            switch_setting("trace-mark", "Write each spike to the kernel's top-level trace", options.trace_mark)};
}

void prepare_stop_at(MeasureOptions& options) {
    if (options.stop_at_ns) {
        options.spike_ns = std::min(options.spike_ns.value_or(kUnbounded), *options.stop_at_ns);
        if (access(".", W_OK) != 0) {
            throw environment_error("--stop-at saves its trace in the current folder, which cannot be written: {}",
                                    errno_text());
        }
    }
    if (options.trace_mark && !options.spike_ns) {
        throw bad_input("--trace-mark marks spikes; give their threshold too, as in --spike 200us");
    }
}

void save_stopped_trace(const MeasureOptions& options, Result& result, const std::function<std::string()>& trace) {
    std::string outcome;
    try {
        outcome = "the kernel's trace of it opens with: trace-cmd report " +
                  shell_word(write_new_trace_file(trace()).native());
    } catch (const std::exception& error) {
        outcome = fmt::format("no trace was saved: {}", error.what());
    }
    result.warnings.push_back(fmt::format("the run was stopped at its first sample above {}; {}",
                                          format_duration(options.stop_at_ns.value_or(0)), outcome));
}

}  // namespace bc635::cli
