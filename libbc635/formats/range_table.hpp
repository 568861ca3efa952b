#pragma once

#include <bc635/result.hpp>

#include <string_view>

/// The table form of the 2001 measurements, which `show` prints too: rows such as `6us <= 751473 < 7us`.
namespace bc635 {

/// Stands for the high edge of a row that has none.
inline constexpr std::string_view kNoEdge = "inf";
/// Starts the line that marks a printed result as simulated.
inline constexpr std::string_view kSimulatedMark = "SIMULATED";

/// Whether a line is meant as a row, whole or not.
bool is_range_row(std::string_view line);
/// Throws Error for a damaged row.
Bucket parse_range_row(std::string_view line);

}  // namespace bc635
