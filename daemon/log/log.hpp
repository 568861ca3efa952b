#pragma once

#include <fmt/core.h>

#include <string_view>
#include <utility>

namespace bc635::daemon {

enum class LogLevel { kDebug, kInfo, kWarning, kError };

/// Until this is called, messages go nowhere.
void log_to_standard_error(LogLevel least);

/// One line, made printable. Any thread but a sampler may call it.
void log_line(LogLevel level, std::string_view message);

template <typename... Args>
void log(LogLevel level, fmt::format_string<Args...> format, Args&&... args) {
    log_line(level, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace bc635::daemon
