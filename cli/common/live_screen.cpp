#include "cli/common/live_screen.hpp"

#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "cli/common/terminal.hpp"
#include "engine/system/signals.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {
namespace {

/// The alternate screen, no cursor, and no wrapping, since a character may be wider than we count it.
constexpr std::string_view kTakeScreen = "\033[?1049h\033[?25l\033[?7l";
constexpr std::string_view kGiveScreenBack = "\033[?7h\033[?25h\033[?1049l";

/// A background job, as under `timeout`, would be stopped for touching the keyboard.
bool may_read_keyboard() {
    const pid_t foreground = tcgetpgrp(STDIN_FILENO);
    return foreground <= 0 || foreground == getpgrp();
}

}  // namespace

bool LiveScreen::available() {
    const char* kind = std::getenv("TERM");
    return screen().is_terminal && (kind == nullptr || std::string_view(kind) != "dumb");
}

LiveScreen::LiveScreen()
    : signals_(divert_signals(signal_set({SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGCONT, SIGWINCH}))) {
    take();
}

void LiveScreen::take() {
    if (termios mode{}; may_read_keyboard() && tcgetattr(STDIN_FILENO, &mode) == 0) {
        keyboard_ = keyboard_.value_or(mode);
        mode.c_lflag &= ~(ICANON | ECHO);
        mode.c_cc[VMIN] = 1;
        tcsetattr(STDIN_FILENO, TCSANOW, &mode);
    }
    write_all(STDOUT_FILENO, kTakeScreen);
}

void LiveScreen::give_back() noexcept {
    write_all(STDOUT_FILENO, kGiveScreenBack);
    if (const auto mode = std::exchange(keyboard_, std::nullopt)) {
        tcsetattr(STDIN_FILENO, TCSANOW, &*mode);
    }
}

void LiveScreen::draw(std::string_view text) {
    if (text.ends_with('\n')) {
        text.remove_suffix(1);
    }
    // Each line is erased just before it is written: clearing the whole screen would flicker.
    std::string frame = "\033[H";
    const std::vector<std::string_view> lines = split(text, '\n');
    for (std::size_t i = 0; i < lines.size(); ++i) {
        frame.append(i + 1 < lines.size() ? "\033[K" : "\033[J").append(lines[i]);
        frame.append(i + 1 < lines.size() ? "\n" : "");
    }
    print(frame);
}

LiveScreen::Wake LiveScreen::take_signal() {
    signalfd_siginfo taken{};
    if (read(signals_.get(), &taken, sizeof taken) <= 0 || taken.ssi_signo == SIGWINCH) {
        return Wake::kRedraw;
    }
    if (taken.ssi_signo == SIGTSTP) {
        give_back();
        raise(SIGSTOP);
        return take_signal();
    }
    if (taken.ssi_signo == SIGCONT) {
        take();
        return Wake::kRedraw;
    }
    return Wake::kQuit;
}

LiveScreen::Wake LiveScreen::wait_until(std::int64_t deadline_ns) {
    while (true) {
        const timespec left = to_timespec(std::max<std::int64_t>(deadline_ns - now_ns(CLOCK_MONOTONIC), 0));
        std::array<pollfd, 2> watched{{{signals_.get(), POLLIN, 0}, {keyboard_ ? STDIN_FILENO : -1, POLLIN, 0}}};
        if (ppoll(watched.data(), watched.size(), &left, nullptr) <= 0) {
            return Wake::kTime;
        }
        if (watched[0].revents != 0) {
            return take_signal();
        }
        char key = 0;
        if (read(STDIN_FILENO, &key, 1) <= 0 || key == 'q' || key == 'Q') {
            return Wake::kQuit;
        }
    }
}

}  // namespace bc635::cli
