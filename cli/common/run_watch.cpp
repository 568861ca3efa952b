#include "cli/common/run_watch.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include "libbc635/base/file.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

StopRequest::StopRequest() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    // nohup ignores SIGHUP, and blocking it would bring it back.
    struct sigaction hangup {};
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN) {
        sigaddset(&signals_, SIGHUP);
    }
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
}

bool StopRequest::wait(std::int64_t timeout_ns) {
    const timespec timeout = to_timespec(timeout_ns);
    requested_ = requested_ || sigtimedwait(&signals_, nullptr, &timeout) > 0;
    return requested_;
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

void announce(std::string_view message) {
    write_all(STDERR_FILENO, printable(message) + '\n');
}

}  // namespace bc635::cli
