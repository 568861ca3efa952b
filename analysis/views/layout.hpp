#pragma once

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

}  // namespace bc635
