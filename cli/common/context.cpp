#include "cli/common/context.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

void print(std::string_view text) {
    if (!write_all(STDOUT_FILENO, text)) {
        throw environment_error("cannot write to standard output: {}", errno_text());
    }
}

void print_json(const Value& value) {
    print(to_indented_json(value));
}

void warn(std::string_view message) {
    write_all(STDERR_FILENO, fmt::format("warning: {}\n", printable(message)));
}

Screen screen() {
    Screen screen{.is_terminal = isatty(STDOUT_FILENO) == 1};
    winsize size{};
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
        screen.columns = size.ws_col;
        screen.rows = size.ws_row;
    }
    return screen;
}

}  // namespace bc635::cli
