#include "libbc635/base/text.hpp"

#include <fmt/format.h>
#include <boost/nowide/utf/utf.hpp>

#include <charconv>
#include <cmath>
#include <numeric>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n\f\v";

/// from_chars takes no plus sign.
std::string_view without_plus(std::string_view text) noexcept {
    return text.size() > 1 && text[0] == '+' && text[1] != '-' ? text.substr(1) : text;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
    std::vector<std::size_t> row(to.size() + 1);
    std::iota(row.begin(), row.end(), 0);
    for (const char letter : from) {
        std::size_t diagonal = row[0]++;
        for (std::size_t i = 1; i < row.size(); ++i) {
            const std::size_t replaced = diagonal + (letter == to[i - 1] ? 0 : 1);
            diagonal = row[i];
            row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
        }
    }
    return row.back();
}

}  // namespace

std::string_view trim(std::string_view text) noexcept {
    const std::size_t first = text.find_first_not_of(kWhiteSpace);
    if (first == std::string_view::npos) {
        return {};
    }
    return text.substr(first, text.find_last_not_of(kWhiteSpace) - first + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
        pieces.push_back(text.substr(0, end));
        text.remove_prefix(end + 1);
    }
    pieces.push_back(text);
    return pieces;
}

std::vector<std::string_view> words(std::string_view text) {
    std::vector<std::string_view> pieces;
    for (std::size_t start = text.find_first_not_of(kWhiteSpace); start != std::string_view::npos;) {
        const std::size_t end = text.find_first_of(kWhiteSpace, start);
        pieces.push_back(text.substr(start, end - start));
        start = text.find_first_not_of(kWhiteSpace, end);
    }
    return pieces;
}

std::string join(const std::vector<std::string>& pieces, std::string_view separator) {
    return fmt::to_string(fmt::join(pieces, separator));
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    for (char& c : lower) {
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return lower;
}

bool is_word(std::string_view text, std::string_view word) {
    return lower_case(trim(text)) == lower_case(word);
}

std::optional<std::int64_t> to_integer(std::string_view text, int base) noexcept {
    text = without_plus(text);
    std::int64_t number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base);
    return error == std::errc{} && end == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<double> to_number(std::string_view text) noexcept {
    text = without_plus(text);
    double number = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    return error == std::errc{} && end == text.end() && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

std::int64_t parse_integer(std::string_view text, std::int64_t min, std::int64_t max) {
    const auto number = to_integer(trim(text));
    if (!number || *number < min || *number > max) {
        throw bad_input("{} is not a whole number from {} to {}", quote(text), min, max);
    }
    return *number;
}

double parse_number(std::string_view text, double min, double max) {
    const auto number = to_number(trim(text));
    if (!number || *number < min || *number > max) {
        throw bad_input("{} is not a number from {} to {}", quote(text), min, max);
    }
    return *number;
}

std::string parse_choice(std::string_view text, const std::vector<std::string>& choices) {
    const auto choice = std::ranges::find_if(choices, [&](const std::string& one) { return is_word(text, one); });
    if (choice == choices.end()) {
        throw bad_input("{} is not one of {}", quote(text), join(choices, ", "));
    }
    return *choice;
}

std::string format_decimal(double number, int decimals) {
    std::string text = fmt::format("{:.{}f}", number, decimals);
    if (text.find('.') != std::string::npos) {
        text.erase(text.find_last_not_of('0') + 1);
        if (text.back() == '.') {
            text.pop_back();
        }
    }
    return text == "-0" ? "0" : text;
}

std::string format_count(std::uint64_t count) {
    std::string text = std::to_string(count);
    for (std::size_t end = text.size(); end > 3; end -= 3) {
        text.insert(end - 3, 1, ',');
    }
    return text;
}

std::size_t utf8_length(std::string_view text) noexcept {
    namespace utf = boost::nowide::utf;
    const char* end = text.begin();
    return utf::is_valid_codepoint(utf::utf_traits<char>::decode(end, text.end())) ? end - text.begin() : 0;
}

std::optional<char32_t> leading_control(std::string_view text) noexcept {
    const char* next = text.begin();
    const char32_t c = boost::nowide::utf::utf_traits<char>::decode(next, text.end());
    const bool acts = c < 0x20 || (c >= 0x7f && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
                      (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return acts ? std::optional(c) : std::nullopt;
}

std::string printable(std::string_view text) {
    std::string safe;
    while (!text.empty()) {
        const std::size_t length = utf8_length(text);
        if (length == 0 || leading_control(text)) {
            safe += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
            text.remove_prefix(1);
        } else {
            safe += text.substr(0, length);
            text.remove_prefix(length);
        }
    }
    return safe;
}

std::string quote(std::string_view text) {
    constexpr std::size_t kLongest = 200;
    return fmt::format("'{}{}'", printable(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "");
}

std::string shell_word(std::string_view text) {
    constexpr std::string_view kPlain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,:/@";
    if (!text.empty() && text.find_first_not_of(kPlain) == std::string_view::npos) {
        return std::string(text);
    }
    std::string word = "'";
    for (const char c : text) {
        word += c == '\'' ? std::string("'\\''") : std::string(1, c);
    }
    return word + "'";
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
    constexpr std::size_t kLongestCompared = 64;
    return *std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
        return edit_distance(word.substr(0, kLongestCompared), candidate);
    });
}

}  // namespace bc635
