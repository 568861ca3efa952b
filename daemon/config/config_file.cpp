#include "daemon/config/options.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

/// The value as it would be written after the flag.
std::string flag_text(const toml::node& node) {
    if (const auto* text = node.as_string()) {
        if (text->get().find('\0') != std::string::npos) {
            throw bad_input("text cannot hold a zero byte");
        }
        return text->get();
    }
    if (const auto* integer = node.as_integer()) {
        return std::to_string(integer->get());
    }
    if (const auto* fraction = node.as_floating_point()) {
        return fmt::format("{}", fraction->get());
    }
    if (const auto* flag = node.as_boolean()) {
        return flag->get() ? "true" : "false";
    }
    throw bad_input("expected one value: text in double quotes, a number, true or false");
}

void apply_value(const toml::node& node, const Setting& setting) {
    const bool repeatable = setting.kind == Setting::Kind::kValues;
    if (!node.is_array() || !(repeatable || setting.placeholder == "LIST")) {
        setting.apply(flag_text(node));
        return;
    }
    std::vector<std::string> texts = mapped(*node.as_array(), flag_text);
    if (!repeatable) {
        texts = {join(texts, ",")};
    }
    std::ranges::for_each(texts, setting.apply);
}

std::vector<const toml::key*> keys_in_order(const toml::table& table) {
    std::vector<const toml::key*> keys;
    for (const auto& [key, node] : table) {
        keys.push_back(&key);
    }
    std::ranges::sort(
        keys, {}, [](const toml::key* key) { return std::pair(key->source().begin.line, key->source().begin.column); });
    return keys;
}

/// `line` follows the work, for the message of an error.
void apply_table(const toml::table& table, const std::vector<Setting>& settings,
                 const std::vector<TableSetting>& tables, toml::source_index& line) {
    std::vector<std::pair<const TableSetting*, const toml::array*>> lists;
    for (const toml::key* key : keys_in_order(table)) {
        line = key->source().begin.line;
        const toml::node& node = *table.get(key->str());
        const auto list = std::ranges::find(tables, key->str(), &TableSetting::name);
        const auto setting = std::ranges::find(settings, key->str(), key_of);
        if (list != tables.end() && node.is_array_of_tables()) {
            lists.emplace_back(&*list, node.as_array());
        } else if (list != tables.end() && (node.is_table() || setting == settings.end())) {
            throw bad_input("each {0} is a section of its own, with double brackets: [[{0}]]", key->str());
        } else if (setting == settings.end() && (node.is_table() || node.is_array_of_tables())) {
            throw bad_input("unknown section {}; there are only [card], [[measurement]] and [[capture]]",
                            quote(key->str()));
        } else if (node.is_table() && setting->placeholder == "NAME=VALUE") {
            for (const toml::key* entry : keys_in_order(*node.as_table())) {
                line = entry->source().begin.line;
                const std::string value = with_context(printable(entry->str()),
                                                       [&] { return flag_text(*node.as_table()->get(entry->str())); });
                setting->apply(fmt::format("{}={}", entry->str(), value));
            }
        } else {
            const Setting& known = find_key(settings, key->str());
            with_context(key->str(), [&] { apply_value(node, known); });
        }
    }
    for (const auto& [list, elements] : lists) {
        for (const toml::node& element : *elements) {
            list->add([&](const std::vector<Setting>& keys) {
                apply_table(*element.as_table(), keys, {}, line);
                line = element.source().begin.line;
            });
        }
    }
}

/// The parser recurses for each part of a dotted key, without a limit, and would overflow the stack.
void check_dots(std::string_view text, std::string_view file_name) {
    constexpr std::ptrdiff_t kMostDots = 2000;
    std::ptrdiff_t dots = 0;
    int number = 0;
    for (const std::string_view line : split(text, '\n')) {
        ++number;
        dots += std::ranges::count(line, '.');
        if (dots > kMostDots) {
            throw bad_input("{}:{}: the file has more than the limit of {} dots", printable(file_name), number,
                            kMostDots);
        }
    }
}

/// The parser does not say which key it was reading, so the line itself is shown.
Error syntax_error(const toml::parse_error& error, std::string_view text) {
    const std::vector<std::string_view> lines = split(text, '\n');
    const std::string_view line = trim(lines[std::clamp<std::size_t>(error.source().begin.line, 1, lines.size()) - 1]);
    const bool lacks_quotes = line.find('=') != std::string_view::npos && line.find('"') == std::string_view::npos;
    return bad_input("in {}: {}{}", quote(line), printable(error.description()),
                     lacks_quotes ? R"(; text and durations go in double quotes, as in period = "1ms")" : "");
}

}  // namespace

void apply_config(std::string_view text, std::string_view file_name, const std::vector<Setting>& settings,
                  const std::vector<TableSetting>& tables) {
    const auto place = [&](toml::source_index line) { return fmt::format("{}:{}", printable(file_name), line); };
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw bad_input("{}:1: the file is in UTF-16; save it as UTF-8", printable(file_name));
    }
    if (text.find('\r') != std::string_view::npos && text.find('\n') == std::string_view::npos) {
        throw bad_input("{}:1: the lines end in CR alone; save the file with LF or CRLF", printable(file_name));
    }
    check_dots(text, file_name);
    toml::source_index line = 0;
    try {
        apply_table(toml::parse(text), settings, tables, line);
    } catch (const toml::parse_error& error) {
        throw in_context(place(error.source().begin.line), syntax_error(error, text));
    } catch (const Error& error) {
        throw in_context(place(line), error);
    }
}

}  // namespace bc635::daemon
