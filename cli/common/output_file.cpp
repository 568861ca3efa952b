#include "cli/common/output_file.hpp"

#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

Setting output_setting(Path& output) {
    const auto apply = [&output](std::string_view text) {
        output = text;
        std::error_code ignored;
        if (text.empty() || text == "-" || std::filesystem::is_directory(output, ignored)) {
            throw bad_input("{} is not a file's name; --json prints the result", quote(text));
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
