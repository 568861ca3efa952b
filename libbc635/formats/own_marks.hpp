#pragma once

#include <string_view>

/// The words that a writer and its reader must agree on.
namespace bc635 {

/// Above a cyclictest table, these start lines of JSON with what that format cannot hold.
inline constexpr std::string_view kRunNote = "# bc635 run:";
inline constexpr std::string_view kColumnNote = "# bc635 column:";

/// Starts the line that marks a printed result as incomplete.
inline constexpr std::string_view kIncompleteMark = "INCOMPLETE:";

/// A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
inline constexpr std::string_view kFormulaStarts = "=+-@'";

}  // namespace bc635
