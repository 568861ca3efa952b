// The names of runs, measurements, loops and captures, which all become parts of file names.
#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "libbc635/base/text.hpp"

namespace bc635 {

inline constexpr std::size_t kLongestRunName = 100;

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

inline bool is_run_name(std::string_view name) {
    return is_plain_name(name, kLongestRunName) && name != "live";
}

}  // namespace bc635
