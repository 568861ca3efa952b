#include "daemon/config/config_file.hpp"

#include <toml++/toml.h>

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::daemon {
namespace {

std::string key_of(const Setting& setting) {
    std::string key = setting.name;
    std::ranges::replace(key, '-', '_');
    return key;
}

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

/// A table as it would be written after a flag that takes KEY=VALUE,...
std::string table_text(const toml::table& table) {
    std::vector<std::string> entries;
    for (const auto& [key, node] : table) {
        entries.push_back(fmt::format("{}={}", key.str(), flag_text(node)));
        if (entries.back().find(',') != std::string::npos) {
            throw bad_input("{} cannot hold a comma", quote(key.str()));
        }
    }
    return join(entries, ",");
}

bool takes_tables(const Setting& setting) {
    return setting.placeholder == "KEY=VALUE,...";
}

void apply_value(const toml::node& node, const Setting& setting) {
    const bool repeatable = setting.kind == Setting::Kind::kValues;
    if (!node.is_array() || !(repeatable || setting.placeholder == "LIST")) {
        setting.apply(flag_text(node));
        return;
    }
    std::vector<std::string> texts;
    for (const toml::node& element : *node.as_array()) {
        texts.push_back(flag_text(element));
    }
    if (!repeatable) {
        texts = {join(texts, ",")};
    }
    std::ranges::for_each(texts, setting.apply);
}

void apply_key(std::string_view key, const toml::node& node, const std::vector<Setting>& settings) {
    std::vector<std::string> keys;
    std::ranges::transform(settings, std::back_inserter(keys), key_of);
    const auto known = std::ranges::find(keys, key);
    if (known == keys.end() && node.is_table()) {
        throw bad_input("unknown section {}; there are only [card] and [[capture]]", quote(key));
    }
    if (known == keys.end()) {
        throw bad_input("unknown key {}; did you mean '{}'?", quote(key), nearest(key, keys));
    }
    try {
        apply_value(node, settings[known - keys.begin()]);
    } catch (const Error& error) {
        throw in_context(key, error);
    }
}

/// Each entry of a section is applied as NAME=VALUE.
void apply_entry(std::string_view key, const toml::node& node, const Setting& section) {
    std::string value;
    try {
        value = flag_text(node);
    } catch (const Error& error) {
        throw in_context(printable(key), error);
    }
    section.apply(fmt::format("{}={}", key, value));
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

void apply_config(std::string_view text, std::string_view file_name, const std::vector<Setting>& settings) {
    const auto place = [&](const toml::source_region& region) {
        return fmt::format("{}:{}", printable(file_name), region.begin.line);
    };
    if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
        throw bad_input("{}:1: the file is in UTF-16; save it as UTF-8", printable(file_name));
    }
    if (text.find('\r') != std::string_view::npos && text.find('\n') == std::string_view::npos) {
        throw bad_input("{}:1: the lines end in CR alone; save the file with LF or CRLF", printable(file_name));
    }
    check_dots(text, file_name);
    toml::table table;
    try {
        table = toml::parse(text);
    } catch (const toml::parse_error& error) {
        throw in_context(place(error.source()), syntax_error(error, text));
    }
    for (const toml::key* key : keys_in_order(table)) {
        const toml::node& node = *table.get(key->str());
        const auto setting = std::ranges::find(settings, key->str(), &Setting::name);
        const toml::source_region* at = &key->source();
        try {
            if (setting != settings.end() && takes_tables(*setting) && node.is_table()) {
                throw bad_input("each {0} is a section of its own, with double brackets: [[{0}]]", key->str());
            }
            if (setting != settings.end() && takes_tables(*setting) && node.is_array_of_tables()) {
                for (const toml::node& element : *node.as_array()) {
                    at = &element.source();
                    setting->apply(table_text(*element.as_table()));
                }
                continue;
            }
            if (!node.is_table() || setting == settings.end() || setting->placeholder != "NAME=VALUE") {
                apply_key(key->str(), node, settings);
                continue;
            }
            for (const toml::key* entry : keys_in_order(*node.as_table())) {
                at = &entry->source();
                apply_entry(entry->str(), *node.as_table()->get(entry->str()), *setting);
            }
        } catch (const Error& error) {
            throw in_context(place(*at), error);
        }
    }
}

}  // namespace bc635::daemon
