#pragma once

#include <string>
#include <string_view>
#include <vector>

/// The cells of a line that a spreadsheet or a script wrote.
namespace bc635 {

using Cells = std::vector<std::string_view>;

/// In the order in which they are tried. A space stands for any run of blanks.
inline constexpr std::string_view kCellSeparators = ";\t|, ";

/// The cells keep their quotes, and point into the line. It reuses the vector, for speed. Throws Error.
void split_cells(std::string_view line, char separator, Cells& cells);
/// Without the quotes.
std::string cell_text(std::string_view cell);
/// Without the quotes and the empty cells that a spreadsheet puts around a value.
std::string_view bare_cell(std::string_view line) noexcept;

}  // namespace bc635
