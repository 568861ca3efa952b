#include "cli/common/output_file.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

/// Such as /dev/stdout under `>> log`. Replacing the file behind it would lose all that the log held.
bool links_to_redirected_stream(const Path& path, int stream) {
    struct stat named {};
    struct stat redirected {};
    std::error_code ignored;
    return std::filesystem::is_symlink(path, ignored) && stat(path.c_str(), &named) == 0 && S_ISREG(named.st_mode) &&
           fstat(stream, &redirected) == 0 && named.st_dev == redirected.st_dev && named.st_ino == redirected.st_ino;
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
            .help = "Also save the result, as JSON",
            .apply = apply,
            .letter = 'o'};
}

void deliver_result(const Context& context, const Result& result, const ResultStyle& style, const Path& output) {
    try {
        if (!output.empty()) {
            save_result(result, output);
        }
    } catch (const Error&) {
        print_result(context, result, style);
        throw;
    }
    print_result(context, result, style);
}

}  // namespace bc635::cli
