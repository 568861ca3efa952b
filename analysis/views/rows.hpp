#pragma once

#include <bc635/histogram.hpp>

#include <string>

#include "analysis/views/layout.hpp"

namespace bc635 {

/// The histogram in the rows to print. Only kFitted heeds `most_rows`. No bucket is ever split between two rows.
Histogram choose_rows(const Histogram& histogram, RowScale scale, std::size_t most_rows);

/// A logarithmic bar, so that a single sample shows beside a million.
std::string log_bar(std::uint64_t count, std::uint64_t largest_count, std::size_t width);

}  // namespace bc635
