#pragma once

#include <algorithm>
#include <functional>
#include <string>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

/// The names of runs, measurements and captures, which all become parts of file names.
namespace bc635::daemon {

inline constexpr std::size_t kLongestName = 64;

constexpr bool is_letter_or_digit(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
}

inline bool is_plain_name(std::string_view name, std::size_t longest) {
    const auto allowed = [](char c) { return is_letter_or_digit(c) || c == '-' || c == '_' || c == '.'; };
    return !name.empty() && name.size() <= longest && is_letter_or_digit(name[0]) && std::ranges::all_of(name, allowed);
}

inline std::string plain_name_rule(std::size_t longest) {
    return fmt::format("up to {} letters, digits, '-', '_' and '.', starting with a letter or a digit", longest);
}

/// A message about a measurement, which says which one if it has a name.
inline std::string about(std::string_view measurement, std::string_view message) {
    return measurement.empty() ? std::string(message) : fmt::format("measurement {}: {}", measurement, message);
}

/// The same for an Error that the action throws.
inline void on_behalf_of(const std::string& measurement, const std::function<void()>& action) {
    measurement.empty() ? action() : with_context("measurement " + measurement, action);
}

}  // namespace bc635::daemon
