#pragma once

#include <bc635/error.hpp>

#include <fmt/core.h>

#include <cerrno>
#include <string>
#include <utility>

namespace bc635 {

template <typename... Args>
Error bad_input(fmt::format_string<Args...> format, Args&&... args) {
    return {Error::Kind::kBadInput, fmt::format(format, std::forward<Args>(args)...)};
}

template <typename... Args>
Error environment_error(fmt::format_string<Args...> format, Args&&... args) {
    return {Error::Kind::kEnvironment, fmt::format(format, std::forward<Args>(args)...)};
}

/// The system's text for an error number.
std::string errno_text(int number = errno);

/// For a `main`: writes each line of the message to standard error after `prefix`, and returns the exit status.
int report_failure(std::string_view prefix, const std::exception& failure);

/// The same error with "context: " before its message.
inline Error in_context(std::string_view context, const Error& error) {
    return {error.kind(), fmt::format("{}: {}", context, error.what())};
}

/// Runs the action, and puts the context before the message of an Error that it throws.
template <typename Action>
auto with_context(std::string_view context, const Action& action) {
    try {
        return action();
    } catch (const Error& error) {
        throw in_context(context, error);
    }
}

}  // namespace bc635
