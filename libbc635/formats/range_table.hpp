#pragma once

#include <bc635/result.hpp>

#include <string_view>

/// The table form of the 2001 measurements, which `show` prints too: rows such as `6us <= 751473 < 7us`.
namespace bc635 {

/// Whether a line is meant as a row, whole or not.
bool is_range_row(std::string_view line);
/// Throws Error for a damaged row.
Bucket parse_range_row(std::string_view line);

}  // namespace bc635
