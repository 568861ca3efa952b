#pragma once

#include <bc635/result.hpp>

#include <string_view>

namespace bc635 {

/// What oslat's text and its JSON share.
struct OslatScale {
    std::int64_t width_ns = 0;
    std::int64_t resolution_ns = 0;   ///< A nanosecond if the labels have decimals, else a microsecond.
    std::int64_t open_label_ns = 0;   ///< The label of the row that also holds the overflows, or 0.
    bool rows_too_high = false;       ///< 2.5 and 2.6 round a sample up before they choose its row.
    bool has_bias = false;            ///< With -B, the first row also takes everything below it.
    bool rounds_extremes_up = false;  ///< Before 2.7.
};

bool oslat_rounds_rows_up(std::string_view version);

/// `labelled` has a bucket for each row that is not empty, whose high edge is the row's label.
void add_oslat_core(Result& result, Series series, const Histogram& labelled, const OslatScale& scale);

}  // namespace bc635
