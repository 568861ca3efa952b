#pragma once

#include <string_view>

/// The words that a writer and its reader must agree on.
namespace bc635 {

/// Above a cyclictest table, these start lines of JSON with what that format cannot hold.
inline constexpr std::string_view kRunNote = "# bc635 run:";
inline constexpr std::string_view kColumnNote = "# bc635 column:";

/// Stands for the high edge of a row that has none.
inline constexpr std::string_view kNoEdge = "inf";

/// These start the lines that mark a printed result as simulated, and as incomplete.
inline constexpr std::string_view kSimulatedMark = "SIMULATED";
inline constexpr std::string_view kIncompleteMark = "INCOMPLETE:";

/// Ends the title that stands for the rows of a series whose samples were not counted.
inline constexpr std::string_view kNoRowsMark = " (no histogram)";

/// A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
inline constexpr std::string_view kFormulaStarts = "=+-@'";

}  // namespace bc635
