#pragma once

#include <bc635/histogram.hpp>

#include <string>

namespace bc635 {

/// Where a histogram's rows begin and end.
enum class RowScale {
    kFitted,          ///< Narrow where most samples lie, and wider in the tail, to fit the screen.
    kOneMicrosecond,  ///< A row for each microsecond that has samples.
    kClassic,         ///< The edges of the 2001 tables.
    kLog,             ///< 1, 2, 5, 10 and so on.
};

struct TextLayout {
    RowScale scale = RowScale::kFitted;
    int columns = 100;
    int rows = 40;
    bool every_cpu = false;  ///< Otherwise a large machine lists only its worst CPUs.
};

/// The histogram in the rows to print. Only kFitted heeds `most_rows`. No bucket is ever split between two rows.
Histogram choose_rows(const Histogram& histogram, RowScale scale, std::size_t most_rows);

/// A logarithmic bar, so that a single sample shows beside a million.
std::string log_bar(std::uint64_t count, std::uint64_t largest_count, std::size_t width);

}  // namespace bc635
