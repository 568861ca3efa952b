#pragma once

#include <termios.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "libbc635/base/file.hpp"

namespace bc635::cli {

/// The terminal on standard output, taken over for a view that is redrawn. It is given back at the end, and for as long
/// as Ctrl-Z lasts. The signals that it handles stay blocked afterwards.
class LiveScreen {
public:
    enum class Wake { kTime, kRedraw, kQuit };

    /// Whether standard output is a terminal that can move its cursor.
    static bool available();

    LiveScreen();
    ~LiveScreen() { give_back(); }

    /// Replaces what is shown. The lines must fit.
    static void draw(std::string_view text);
    /// Waits until that time on the monotonic clock, a resize, the key q, or a signal to end.
    Wake wait_until(std::int64_t deadline_ns);

private:
    void take();
    void give_back() noexcept;
    Wake take_signal();

    Fd signals_;
    std::optional<termios> keyboard_;  ///< As it was, if we read it.
};

}  // namespace bc635::cli
