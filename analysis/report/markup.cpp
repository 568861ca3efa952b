#include "analysis/report/markup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/views/figures.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::plots {
namespace {

std::string replaced(std::string_view text, std::string_view from, std::string_view to) {
    std::string changed;
    for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
        changed.append(text.substr(0, at)).append(to);
        text.remove_prefix(at + from.size());
    }
    return changed.append(text);
}

std::string_view first_character(std::string_view text) {
    return text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
}

double character_ems(std::string_view character) {
    // East Asian scripts and emoji start at U+3000.
    if (static_cast<unsigned char>(character[0]) >= 0xe3 || character.find_first_of("mwMW@%") == 0) {
        return 1;
    }
    return character.find_first_of(" .,:;'()ijltfr-") == 0 ? 0.38
           : character[0] >= 'A' && character[0] <= 'Z'    ? 0.74
                                                           : 0.6;
}

/// The bytes that fit, and at least one character.
std::size_t fitting_length(std::string_view text, double width, double font_size) {
    std::size_t length = 0;
    for (double used = 0; length < text.size();) {
        const std::string_view character = first_character(text.substr(length));
        used += character_ems(character) * font_size;
        if (used > width && length > 0) {
            break;
        }
        length += character.size();
    }
    return length;
}

}  // namespace

std::string escape(std::string_view text) {
    std::string safe = printable(text);
    // XML allows neither of the last two, even as a reference.
    for (const auto& [from, to] :
         {std::pair("&", "&amp;"), std::pair("<", "&lt;"), std::pair(">", "&gt;"), std::pair("\"", "&quot;"),
          std::pair("\xef\xbf\xbe", "\ufffd"), std::pair("\xef\xbf\xbf", "\ufffd")}) {
        safe = replaced(safe, from, to);
    }
    return safe;
}

std::string script_json(const Value& value) {
    return replaced(to_json(value), "<", "\\u003c");
}

std::string typeset(std::string_view figure) {
    std::string text;
    char before = ' ';
    for (const char c : figure) {
        if (c == '-') {
            text += is_digit(before) || figure == "-" ? "–" : "−";
        } else {
            text += is_digit(before) && c >= 'a' && c <= 'z' ? " " : "";
            text += c;
        }
        before = c;
    }
    text += text.ends_with(" m") ? "in" : "";
    return replaced(replaced(replaced(text, "us", "µs"), ">=", "≥"), "<=", "≤");
}

std::string interval_text(const std::optional<Interval>& interval) {
    return typeset(format_interval(interval));
}

std::string duration_text(double ns) {
    constexpr double kLargestInteger = 9e18;
    return ns == 0 ? "0" : typeset(format_duration(std::llround(std::clamp(ns, -kLargestInteger, kLargestInteger))));
}

std::string samples_text(std::uint64_t count) {
    return format_count(count) + (count == 1 ? " sample" : " samples");
}

double text_width(std::string_view text, double font_size) {
    double width = 0;
    for (; !text.empty(); text.remove_prefix(first_character(text).size())) {
        width += character_ems(first_character(text)) * font_size;
    }
    return width;
}

std::vector<std::string> wrap(std::string_view text, double width, double font_size) {
    std::vector<std::string> lines;
    while (!text.empty()) {
        std::size_t length = fitting_length(text, width, font_size);
        if (const std::size_t space = text.substr(0, length + 1).rfind(' ');
            length < text.size() && space != std::string_view::npos && space > 0) {
            length = space;
        }
        lines.emplace_back(text.substr(0, length));
        text = trim(text.substr(length));
    }
    return lines;
}

std::string shorten(std::string_view text, double width, double font_size) {
    const std::size_t length = fitting_length(text, width, font_size);
    return std::string(text.substr(0, length)) + (length < text.size() ? "…" : "");
}

std::string pixels(double position) {
    return format_decimal(position, 1);
}

std::string svg_text(double x, double y, std::string_view attributes, std::string_view text) {
    return fmt::format("<text x=\"{}\" y=\"{}\"{}{}>{}</text>\n", pixels(x), pixels(y), attributes.empty() ? "" : " ",
                       attributes, escape(text));
}

void StepPath::add(double left, double right, double y) {
    if (right_ && std::fabs(left - *right_) < 0.05) {
        data_ += "V" + pixels(y);
    } else if (floor_) {
        data_ += right_ ? "V" + pixels(*floor_) : "";
        data_ += fmt::format("M{} {}V{}", pixels(left), pixels(*floor_), pixels(y));
    } else {
        data_ += fmt::format("M{} {}", pixels(left), pixels(y));
    }
    data_ += "H" + pixels(right);
    right_ = right;
}

std::string StepPath::data() const {
    return floor_ && right_ ? data_ + "V" + pixels(*floor_) : data_;
}

}  // namespace bc635::plots
