#include "cli/common/output_file.hpp"

#include <unistd.h>

#include <algorithm>
#include <csignal>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

/// With a probe's longest turn, of 5 s, the file is still never 10 s behind.
constexpr std::int64_t kSaveIntervalNs = 4 * kSecond;

/// Until then the run may yet fail to start, which must not cost the old file.
bool is_under_way(const Result& result) {
    return result.duration_ns > kSaveIntervalNs ||
           std::ranges::any_of(result.series, [](const Series& series) { return series.count() > 0; });
}

/// Such as /dev/stdout under `>> log`. Replacing the file behind it would lose all that the log held.
bool links_to_redirected_stream(const Path& path, int stream) {
    std::error_code ignored;
    return std::filesystem::is_symlink(path, ignored) && std::filesystem::is_regular_file(path, ignored) &&
           leads_to(path, stream);
}

}  // namespace

Setting output_setting(Path& output) {
    const auto apply = [&output](std::string_view text) {
        output = text;
        std::error_code ignored;
        if (text.empty() || text == "-" || std::filesystem::is_directory(output, ignored)) {
            throw bad_input("{} is not a file's name; --json prints the result", quote(text));
        }
        if (links_to_redirected_stream(output, STDOUT_FILENO) || links_to_redirected_stream(output, STDERR_FILENO)) {
            throw bad_input("{} would replace the file that this command prints to; --json prints the result",
                            quote(text));
        }
        const Path folder = output.has_parent_path() ? output.parent_path() : ".";
        if (!std::filesystem::is_other(output, ignored) && access(folder.c_str(), W_OK | X_OK) != 0) {
            throw bad_input("cannot write in {}: {}", quote(folder.native()), errno_text());
        }
    };
    return {.name = "output",
            .placeholder = "FILE",
            .help = "Also save the result, as JSON, and keep it current meanwhile",
            .apply = apply,
            .letter = 'o'};
}

RunOutput::RunOutput(const Path& path) : next_save_ns_(now_ns(CLOCK_MONOTONIC) + kSecond) {
    // Caught, because a load would inherit their being ignored.
    std::signal(SIGPIPE, [](int) {});
    std::signal(SIGXFSZ, [](int) {});
    if (!path.empty()) {
        file_.emplace(path);
    }
}

std::optional<std::string> RunOutput::keep_current(const std::function<Result()>& so_far) {
    if (!file_ || file_->is_stream() || now_ns(CLOCK_MONOTONIC) < next_save_ns_) {
        return std::nullopt;
    }
    const Result result = so_far();
    if (!is_under_way(result)) {
        return std::nullopt;
    }
    std::optional<std::string> warning;
    try {
        save(result);
        failing_ = false;
    } catch (const Error& error) {
        if (!std::exchange(failing_, true)) {
            warning = fmt::format("{}; the run goes on, and saving will be tried again", error.what());
        }
    }
    next_save_ns_ = now_ns(CLOCK_MONOTONIC) + kSaveIntervalNs;
    return warning;
}

void RunOutput::save(const Result& result) {
    if (file_) {
        file_->write(to_indented_json(to_value(result)));
    }
}

void RunOutput::deliver(const Context& context, const Result& result, const ResultStyle& style) {
    try {
        save(result);
    } catch (const Error&) {
        print_result(context, result, style);
        throw;
    }
    print_result(context, result, style);
}

}  // namespace bc635::cli
