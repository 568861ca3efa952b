#include "analysis/views/result_figures.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/views/figures.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {
namespace {

/// The unit may stand before the keys of a nested object, as in "switch_ns.pipe".
bool key_has_unit(std::string_view key, std::string_view unit) {
    return std::ranges::any_of(split(key, '.'), [&](std::string_view part) { return part.ends_with(unit); });
}

std::string result_figure_name(std::string_view key) {
    std::vector<std::string> parts;
    for (std::string_view part : split(key, '.')) {
        for (const std::string_view unit : {"_percent", "_hz"}) {
            part.remove_suffix(part.ends_with(unit) ? unit.size() : 0);
        }
        parts.push_back(condition_name(part) + (part.ends_with("_per_s") ? "econd" : ""));
    }
    return join(parts, ", ");
}

/// Three digits, or all that stand before the point.
std::string readable_number(double number) {
    const double size = std::fabs(number);
    if (size >= 999.5) {
        return (number < 0 ? "-" : "") + format_count(std::llround(size));
    }
    return format_decimal(number, size == 0 ? 0 : std::min(2 - static_cast<int>(std::floor(std::log10(size))), 6));
}

std::string readable_duration(double ns) {
    for (const auto& [unit_ns, name] :
         {std::pair(kSecond, "s"), std::pair(kMillisecond, "ms"), std::pair(kMicrosecond, "us")}) {
        if (std::fabs(ns) >= static_cast<double>(unit_ns)) {
            return readable_number(ns / static_cast<double>(unit_ns)) + name;
        }
    }
    return readable_number(ns) + "ns";
}

std::string result_figure_text(std::string_view key, const Value& value) {
    constexpr double kLargestReadable = 1e18;
    constexpr double kMegahertz = 1e6;
    if (!value.is_number() || !(std::fabs(value.as_number()) < kLargestReadable)) {
        return condition_text(key, value);
    }
    const double number = value.as_number();
    if (key_has_unit(key, "_ns")) {
        return readable_duration(number);
    }
    if (key_has_unit(key, "_hz")) {
        return number >= kMegahertz ? readable_number(number / kMegahertz) + "MHz" : readable_number(number) + "Hz";
    }
    return readable_number(number) + (key_has_unit(key, "_percent") ? "%" : "");
}

bool is_figure_list(const Value& value) {
    return value.is_array() && std::ranges::all_of(value.items(), &Value::is_object);
}

bool is_figure_row(const Value& value) {
    return value.is_object() && std::ranges::none_of(value.members(), [](const auto& member) {
               return member.second.is_object() || member.second.is_array();
           });
}

/// The columns are those of the first row, less any that no row knows.
std::string figure_list_table(std::string_view key, const Value::Array& items) {
    std::vector<TableRow> rows(items.size() + 1);
    std::string alignment;
    for (const auto& column : items.front().members()) {
        if (std::ranges::all_of(items, [&](const Value& item) { return item[column.first].is_null(); })) {
            continue;
        }
        alignment += column.second.is_string() ? 'l' : 'r';
        rows.front().push_back(result_figure_name(column.first));
        for (std::size_t index = 0; index < items.size(); ++index) {
            rows[index + 1].push_back(result_figure_text(column.first, items[index][column.first]));
        }
    }
    return alignment.empty() ? "" : '\n' + result_figure_name(key) + '\n' + format_table(rows, alignment, 2);
}

/// Adds it to the last table if that has the same columns.
void add_figure_row(std::vector<std::vector<TableRow>>& tables, const std::string& key, const Value& object) {
    TableRow headings{""};
    TableRow row{result_figure_name(key)};
    for (const auto& [column, value] : object.members()) {
        headings.push_back(result_figure_name(column));
        row.push_back(result_figure_text(std::string(key).append(".").append(column), value));
    }
    if (tables.empty() || tables.back().front() != headings) {
        tables.push_back({headings});
    }
    tables.back().push_back(row);
}

std::string known_figures_in_words(const Value& item) {
    std::vector<std::string> parts;
    for (const auto& [key, value] : item.members()) {
        if (!value.is_null()) {
            parts.push_back((value.is_string() ? "" : result_figure_name(key) + " ") + result_figure_text(key, value));
        }
    }
    return join(parts, ", ");
}

}  // namespace

std::string format_result_figures(const Value& figures) {
    std::vector<TableRow> singles;
    std::vector<std::vector<TableRow>> tables;
    std::string lists;
    for (const auto& [key, value] : figures.members()) {
        if (is_figure_list(value)) {
            // The row of an only CPU would repeat the single figures.
            lists += value.items().size() <= (key == "cpus" ? 1U : 0U) ? "" : figure_list_table(key, value.items());
        } else if (is_figure_row(value)) {
            add_figure_row(tables, key, value);
        } else {
            for (const auto& [path, single] : flatten(Value::Object{{key, value}})) {
                singles.push_back({result_figure_name(path), result_figure_text(path, single)});
            }
        }
    }
    std::string text = singles.empty() ? "" : '\n' + format_table(singles, "lr");
    for (const std::vector<TableRow>& table : tables) {
        text += '\n' + format_table(table, "lr");
    }
    return text + lists;
}

std::vector<std::pair<std::string, std::string>> list_result_figures(const Value& figures) {
    std::vector<std::pair<std::string, std::string>> list;
    for (const auto& [key, value] : flatten(figures)) {
        if (!is_figure_list(value)) {
            list.emplace_back(result_figure_name(key), result_figure_text(key, value));
            continue;
        }
        for (const Value& item : value.items()) {
            list.emplace_back(result_figure_name(key), known_figures_in_words(item));
        }
    }
    return list;
}

std::string format_figure_changes(const Value& baseline, const Value& candidate) {
    const Value before = flatten(baseline);
    const Value after = flatten(candidate);
    Value both = before;
    both.update(after);
    std::vector<TableRow> rows{{"figures", "baseline", "candidate"}};
    for (const auto& [key, value] : both.members()) {
        if (!value.is_array()) {
            rows.push_back(
                {result_figure_name(key), result_figure_text(key, before[key]), result_figure_text(key, after[key])});
        }
    }
    return rows.size() == 1 ? "" : '\n' + format_table(rows, "lr");
}

}  // namespace bc635
