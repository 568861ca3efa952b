#pragma once

#include <bc635/value.hpp>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

constexpr bool is_digit(char c) noexcept {
    return c >= '0' && c <= '9';
}

std::string_view trim(std::string_view text) noexcept;
/// Keeps empty pieces. The pieces point into `text`.
std::vector<std::string_view> split(std::string_view text, char separator);
/// The pieces between runs of white space.
std::vector<std::string_view> words(std::string_view text);
std::string join(const std::vector<std::string>& pieces, std::string_view separator);
inline std::optional<std::string> unless_empty(std::string_view text) {
    return text.empty() ? std::nullopt : std::optional<std::string>(text);
}
inline std::string_view text_or_nothing(const Value& value) {
    return value.is_string() ? std::string_view(value.as_string()) : "";
}
inline std::int64_t integer_or_zero(const Value& value) {
    return value.is_integer() ? value.as_integer() : 0;
}

/// Only ASCII letters change.
std::string lower_case(std::string_view text);
/// Whether the user typed this word, in any case and with any white space around it.
bool is_word(std::string_view text, std::string_view word);

/// The whole text as a number, or nothing. `to_number` gives only finite ones.
std::optional<std::int64_t> to_integer(std::string_view text, int base = 10) noexcept;
std::optional<double> to_number(std::string_view text) noexcept;
/// These throw Error, naming the range or the choices.
std::int64_t parse_integer(std::string_view text, std::int64_t min, std::int64_t max);
double parse_number(std::string_view text, double min, double max);
/// Gives the choice as the list spells it, whatever the case of the text.
std::string parse_choice(std::string_view text, const std::vector<std::string>& choices);
/// The names are in the order of the enumerators.
template <typename Enum>
Enum parse_enum(std::string_view text, const std::vector<std::string>& names) {
    return static_cast<Enum>(std::ranges::find(names, parse_choice(text, names)) - names.begin());
}

/// At most `decimals` decimals, without trailing zeros.
std::string format_decimal(double number, int decimals);
/// With thousands separators: "1,078,882".
std::string format_count(std::uint64_t count);

/// The length of the UTF-8 character at the start of the text, or 0 if there is no valid one.
std::size_t utf8_length(std::string_view text) noexcept;
/// The code point at the start of the text, if a terminal would act on it: a control character, a separator of lines or
/// a mark of direction.
std::optional<char32_t> leading_control(std::string_view text) noexcept;
/// For a terminal or a log: those characters, newlines too, and invalid bytes become \xNN.
std::string printable(std::string_view text);
/// For a message: printable, in single quotes, and cut short if it is long.
std::string quote(std::string_view text);

/// For a command that the user may paste: in single quotes, unless a shell would take it as it is.
std::string shell_word(std::string_view text);

/// The candidate that takes the fewest edits to reach from `word`. There must be at least one.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

}  // namespace bc635
