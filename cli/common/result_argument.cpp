#include "cli/common/result_argument.hpp"

#include <bc635/client.hpp>

#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/load.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::cli {
namespace {

Result read_standard_input() {
    const std::string text = read_all(STDIN_FILENO, "standard input", kLargestResultFile);
    try {
        return parse_result(text);
    } catch (const Error& error) {
        throw in_context("standard input", error);
    }
}

/// From the daemon if one answers, since its state folder may be closed to this user.
Result read_saved_run(const Context& context, const std::string& name) {
    std::string daemon_answer;
    try {
        return Client(context.folders.run).load(name);
    } catch (const Error& error) {
        daemon_answer = error.kind() == Error::Kind::kBadInput ? fmt::format("; bc635d says: {}", error.what()) : "";
    }
    std::vector<std::string> searched;
    bool all_closed = daemon_answer.empty();
    for (const Path& folder : state_folders_to_try(context.folders.state)) {
        const Path path = folder / "runs" / (name + ".json");
        if (access(path.c_str(), F_OK) == 0) {
            return read_result_file(path);
        }
        const bool closed = errno == EACCES;
        all_closed = all_closed && closed;
        const std::string_view remark = closed ? " (which this user may not read)" : "";
        searched.push_back(quote(path.parent_path().native()).append(remark));
    }
    if (all_closed) {
        throw environment_error("{} is not a file, and the saved runs are in {}; run as root or as the daemon's user",
                                quote(name), join(searched, " or "));
    }
    throw bad_input("{} is not a file, nor a saved run in {}{}", quote(name), join(searched, " or "), daemon_answer);
}

}  // namespace

Result read_result_argument(const Context& context, const std::string& argument) {
    if (argument == "-") {
        return read_standard_input();
    }
    if (argument == "live") {
        return Client(context.folders.run).histogram();
    }
    std::error_code ignored;
    const bool is_file =
        std::filesystem::exists(argument, ignored) && !std::filesystem::is_directory(argument, ignored);
    const bool is_path = argument.find('/') != std::string::npos;
    return is_file || is_path ? read_result_file(argument) : read_saved_run(context, argument);
}

}  // namespace bc635::cli
