#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

using TableRow = std::vector<std::string>;

/// Lines up printable cells. `alignment` has an `l` or an `r` for each column, and its last letter serves for the rest.
std::string format_table(const std::vector<TableRow>& rows, std::string_view alignment, std::size_t gap = 3);

/// The characters in the longest line.
std::size_t width_of(std::string_view text);

/// The items with commas between them, on as many lines as the width asks for.
std::string wrap_list(const std::vector<std::string>& items, std::size_t width);

}  // namespace bc635
