#pragma once

#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/readers.hpp"

/// What the readers of rtla's tables, of its summaries and of LAVA's JSON for it share.
namespace bc635 {

/// The unit that `stated` names; else that of the options, or microseconds with a warning.
std::int64_t rtla_unit(Result& result, std::string_view stated, const ReadOptions& options);

struct RtlaScale {
    std::int64_t unit_ns = 0;
    std::int64_t width_ns = 0;     ///< The widest that the buckets can have been; 0 if nothing shows it.
    std::int64_t rows_end_ns = 0;  ///< One unit above the last row's index.
};

/// `series` has the stated figures, and `rows` a bucket one unit wide at each index. `count` includes `over`.
void add_rtla_column(Result& result, Series series, const Histogram& rows, const RtlaScale& scale, std::int64_t over,
                     std::optional<std::int64_t> count);

/// Marks a run that the lines below it show to have stopped at a threshold, and takes in the latency that did it.
void note_rtla_stop(Result& result, const Lines& below);

/// The start of a row of a `top`, such as "2 #20000".
struct RtlaTopRow {
    int cpu;
    std::int64_t count;
    std::string_view rest;
};
std::optional<RtlaTopRow> start_rtla_top_row(std::string_view line);

}  // namespace bc635
