#include <bc635/value.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Writes a Value directly: a copy in the parser's own type would triple the cost of a histogram reply.
class JsonWriter {
public:
    explicit JsonWriter(bool indented) : indented_(indented) {}

    std::string text_of(const Value& value) && {
        write(value);
        return std::move(out_);
    }

private:
    void write(const Value& value) {
        if (value.is_integer()) {
            write_number(value.as_integer());
        } else if (value.is_array()) {
            write_array(value.items());
        } else if (value.is_object()) {
            write_object(value.members());
        } else if (value.is_string()) {
            write_string(value.as_string());
        } else if (value.is_bool()) {
            out_ += value.as_bool() ? "true" : "false";
        } else if (value.is_number() && std::isfinite(value.as_number())) {
            write_fraction(value.as_number());
        } else {
            out_ += "null";
        }
    }

    template <typename T>
    void write_number(T number) {
        std::array<char, 32> digits;
        out_.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number).ptr);
    }

    void write_fraction(double number) {
        const std::size_t start = out_.size();
        write_number(number);
        if (out_.find_first_of(".e", start) == std::string::npos) {
            out_ += ".0";
        }
    }

    void write_string(std::string_view text) {
        out_ += '"';
        while (!text.empty()) {
            const std::size_t length = utf8_length(text);
            const auto first = static_cast<unsigned char>(text[0]);
            if (length == 0) {
                out_ += "\ufffd";
            } else if (first == '"' || first == '\\') {
                out_ += {'\\', text[0]};
            } else if (const auto control = first >= ' ' && first <= '~' ? std::nullopt : leading_control(text)) {
                out_ += fmt::format("\\u{:04x}", static_cast<unsigned>(*control));
            } else {
                out_ += text.substr(0, length);
            }
            text.remove_prefix(std::max<std::size_t>(length, 1));
        }
        out_ += '"';
    }

    void write_array(const Value::Array& items) {
        const bool on_lines = indented_ && std::ranges::any_of(items, [](const Value& item) {
                                  return item.is_array() || item.is_object();
                              });
        write_list('[', ']', items, on_lines, [&](const Value& item) { write(item); });
    }

    void write_object(const Value::Object& members) {
        write_list('{', '}', members, indented_ && !members.empty(), [&](const auto& member) {
            write_string(member.first);
            out_ += indented_ ? ": " : ":";
            write(member.second);
        });
    }

    template <typename List, typename WriteEntry>
    void write_list(char opening, char closing, const List& list, bool on_lines, const WriteEntry& write_entry) {
        out_ += opening;
        ++depth_;
        for (const auto& entry : list) {
            if (&entry != &list.front()) {
                out_ += ',';
                if (indented_ && !on_lines) {
                    out_ += ' ';
                }
            }
            break_line(on_lines);
            write_entry(entry);
        }
        --depth_;
        break_line(on_lines);
        out_ += closing;
    }

    void break_line(bool wanted) {
        if (wanted) {
            out_ += '\n';
            out_.append(2 * depth_, ' ');
        }
    }

    bool indented_;
    std::size_t depth_ = 0;
    std::string out_;
};

}  // namespace

std::string to_json(const Value& value) {
    return JsonWriter(false).text_of(value);
}

std::string to_indented_json(const Value& value) {
    return JsonWriter(true).text_of(value) + '\n';
}

}  // namespace bc635
