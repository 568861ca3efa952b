// A result's `figures`, for people. A key's ending gives its unit: _ns, _percent or _hz.
#pragma once

#include <bc635/value.hpp>

#include <string>
#include <utility>
#include <vector>

namespace bc635 {

/// Single figures as a list; objects with the same keys as one table; and a table for each array of objects.
/// Each begins with an empty line.
std::string format_result_figures(const Value& figures);

/// Every figure as a printable name and its text, for a table of two columns.
std::vector<std::pair<std::string, std::string>> list_result_figures(const Value& figures);

/// The figures of two results side by side, without the arrays; nothing if neither has any.
std::string format_figure_changes(const Value& baseline, const Value& candidate);

}  // namespace bc635
