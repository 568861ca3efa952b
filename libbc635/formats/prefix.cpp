#include "libbc635/formats/prefix.hpp"

#include <algorithm>
#include <optional>

#include "libbc635/base/text.hpp"
#include "libbc635/formats/lines.hpp"

namespace bc635 {
namespace {

/// Takes the pattern off the text, or leaves the text whole. `9` is a digit, `+` any digits after the one before,
/// `A` a letter and a space any run of blanks.
bool take_pattern(std::string_view& text, std::string_view pattern) noexcept {
    std::size_t at = 0;
    for (const char wanted : pattern) {
        const char found = at < text.size() ? text[at] : '\0';
        if (wanted == '+') {
            at += leading_length(text.substr(at), is_digit);
        } else if (wanted == ' ' && is_blank(found)) {
            at += leading_length(text.substr(at), is_blank);
        } else if (wanted == '9' ? is_digit(found) : wanted == 'A' ? is_letter(found) : wanted == found) {
            ++at;
        } else {
            return false;
        }
    }
    text.remove_prefix(at);
    return true;
}

bool take_any_pattern(std::string_view& text, std::initializer_list<std::string_view> patterns) noexcept {
    return std::ranges::any_of(patterns, [&](std::string_view pattern) { return take_pattern(text, pattern); });
}

/// A time of day, after any date. journalctl's full form has a weekday and a named zone.
bool take_clock_time(std::string_view& text) noexcept {
    // Every line of a log is tried, and most end here.
    if (text.size() < 8 || !(is_digit(text[0]) ? text[2] == ':' || text[4] == '-' || text[4] == '/'
                                               : is_blank(text[3]) && (text[0] & 0x20) == 0)) {
        return false;
    }
    std::string_view rest = text;
    const bool has_weekday = is_letter(text[0]) && take_pattern(rest, "AAA 9999-99-99 ");
    if (!has_weekday) {
        take_any_pattern(rest, {"9999-99-99T", "9999-99-99 ", "9999/99/99 ", "AAA 9+ "});
    }
    if (!take_pattern(rest, "99:99:99")) {
        return false;
    }
    take_any_pattern(rest, {".9+", ",999"});
    if (has_weekday) {
        take_word(rest);
    } else if (rest.starts_with('+') || rest.starts_with('-')) {
        rest.remove_prefix(1);
        take_any_pattern(rest, {"99:99", "9999"});
    } else {
        take_pattern(rest, "Z");
    }
    text = rest;
    return true;
}

/// Each of these takes one part, and gives the name in it, which is empty for a time.
using PrefixName = std::optional<std::string_view>;

/// A time or a name. A JSON array has none of these forms.
PrefixName take_bracketed_part(std::string_view& text) noexcept {
    constexpr std::size_t kLongest = 400;
    const std::size_t end = text.starts_with('[') ? text.substr(0, kLongest).find(']') : std::string_view::npos;
    if (end == std::string_view::npos) {
        return std::nullopt;
    }
    std::string_view inside = trim(text.substr(1, end - 1));
    text.remove_prefix(end + 1);
    take_pattern(text, ":");
    if ((take_clock_time(inside) || take_pattern(inside, "9+.999+")) && inside.empty()) {
        return inside;
    }
    const bool is_name = !inside.empty() && is_letter(inside[0]) && inside.find_first_of(",\"") == std::string::npos;
    return is_name ? PrefixName(inside) : std::nullopt;
}

/// The journal's "host name[812]:", and the marks of a stream that Kubernetes and GitLab keep.
PrefixName take_part_after_time(std::string_view& text) noexcept {
    if ((text[0] == 's' || text[0] == '0') && take_any_pattern(text, {"stdout F", "stderr F", "99O", "99E"})) {
        return "";
    }
    if (!has_text(text, ":")) {
        return std::nullopt;
    }
    const std::string_view host = take_word(text);
    const std::string_view program = take_word(text);
    const auto in_host = [](char c) { return is_letter(c) || is_digit(c) || c == '.' || c == '-' || c == '_'; };
    if (program.size() < 2 || !program.ends_with(':') || !std::ranges::all_of(host, in_host)) {
        return std::nullopt;
    }
    // The tools' own labels, such as "Max Latency:" or "servo min:", have no process id.
    const bool has_id = program.ends_with("]:") && has_text(program, "[");
    const bool is_plain_name = program[0] >= 'a' && program[0] <= 'z' && is_letter(host[0]) && !text.empty();
    const std::string_view name = program.substr(0, program.find_first_of("[:"));
    return has_id || is_plain_name ? PrefixName(std::string_view(host.begin(), name.end())) : std::nullopt;
}

/// The "name-1 |" of docker compose, and the "job<tab>step<tab>time" of GitHub's downloaded logs.
PrefixName take_leading_name(std::string_view& text) noexcept {
    const std::string_view line = text;
    if (!has_text(line, "|") && !has_text(line, "\t")) {
        return std::nullopt;
    }
    const std::string_view word = take_word(text);
    if (is_digit(word.back()) && has_text("-_", word.substr(word.find_last_not_of("0123456789"), 1)) &&
        take_pattern(text, " |")) {
        return word;
    }
    const std::size_t first_tab = line.find('\t');
    const std::size_t second_tab = first_tab == std::string_view::npos ? first_tab : line.find('\t', first_tab + 1);
    text = line.substr(second_tab == std::string_view::npos ? line.size() : second_tab + 1);
    return !text.empty() && take_pattern(text, "9999-99-99T99:99:99.9+Z") ? PrefixName(line.substr(0, second_tab))
                                                                          : std::nullopt;
}

PrefixName take_time_part(std::string_view& text) noexcept {
    return take_clock_time(text) ? PrefixName("") : std::nullopt;
}

}  // namespace

LinePrefix find_prefix(std::string_view line, std::size_t most_parts) noexcept {
    LinePrefix prefix;
    for (bool after_time = false; prefix.parts < most_parts && prefix.length < line.size(); ++prefix.parts) {
        const std::string_view start = line.substr(prefix.length);
        std::string_view rest;
        PrefixName name;
        const auto has = [&](PrefixName (*take)(std::string_view&)) {
            rest = start;
            name = take(rest);
            return name && (rest.empty() || take_pattern(rest, " "));
        };
        if (!(start[0] == '[' && has(take_bracketed_part)) && !has(take_time_part) &&
            !(after_time && has(take_part_after_time)) &&
            !(prefix.parts == 0 && is_letter(start[0]) && has(take_leading_name))) {
            break;
        }
        after_time = name->empty();
        prefix.length = line.size() - rest.size();
        prefix.speaker = (prefix.speaker * 31 + std::hash<std::string_view>{}(*name)) | 1;
    }
    return prefix;
}

}  // namespace bc635
