#include "cli/common/terminal.hpp"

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

void announce(std::string_view message) {
    write_all(STDERR_FILENO, printable(message) + '\n');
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

ProgressLine::ProgressLine() : visible_(isatty(STDERR_FILENO) == 1) {}

void ProgressLine::show(std::string_view text) const {
    if (!visible_) {
        return;
    }
    // A line that wraps could not be rewritten.
    winsize size{};
    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0) {
        text = text.substr(0, size.ws_col - 1);
    }
    write_all(STDERR_FILENO, "\r\033[K" + printable(text));
}

}  // namespace bc635::cli
