#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace bc635::daemon {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

/// Until this is called, messages go nowhere. Call it before any thread starts.
void log_to_standard_error(LogLevel least);
void set_log_level(LogLevel least);

/// While this lives, a thread writes the log, so that nobody waits for standard error. Of the lines that wait it keeps
/// the newest, and says how many it dropped. Make one in a process, before any other thread, and let it outlive them.
class BackgroundLog {
public:
    BackgroundLog();
    /// Gives the last lines a few seconds to be taken.
    ~BackgroundLog();
};

/// What a line on standard error must start with to have this priority: nothing, unless it goes to the journal.
std::string journal_prefix(LogLevel level);

/// One line, made printable. Any thread but a sampler may call it.
void log_line(LogLevel level, std::string_view message);

template <typename... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
    log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace bc635::daemon
