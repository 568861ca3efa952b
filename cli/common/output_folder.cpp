#include "cli/common/output_folder.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

Setting output_folder_setting(std::string_view command, std::string_view contents, Path& folder) {
    std::string usual = fmt::format("{}-{}", command, format_time(now_ns(CLOCK_REALTIME)));
    std::erase(usual, ':');
    folder = usual;
    return {.name = "output",
            .placeholder = "DIR",
            .help = fmt::format("Where to keep {}; a new {}-TIME by default", contents, command),
            .apply =
                [&folder](std::string_view text) {
                    folder = text.empty() ? throw bad_input("the folder's name is empty") : text;
                },
            .letter = 'o'};
}

Fd lock_output_folder(const Path& folder) {
    const std::string name = quote(folder.native());
    std::error_code error;
    if (std::filesystem::create_directories(folder, error); error) {
        throw bad_input("cannot make the folder {}: {}", name, error.message());
    }
    Fd lock = open_file(folder, O_RDONLY | O_DIRECTORY);
    if (!lock || flock(lock.get(), LOCK_EX | LOCK_NB) != 0) {
        throw bad_input("cannot use {}: {}", name,
                        errno == EWOULDBLOCK ? "another experiment or qualify is writing to it" : errno_text());
    }
    return lock;
}

}  // namespace bc635::cli
