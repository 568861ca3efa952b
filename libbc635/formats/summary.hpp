#pragma once

#include <bc635/result.hpp>

#include <functional>

#include "libbc635/formats/lines.hpp"

/// What the readers of summaries share: figures without a histogram, which a tool may print again and again.
namespace bc635 {

struct Summary {
    Series figures;  ///< Without buckets.
    std::optional<std::uint64_t> count;
    std::int64_t resolution_ns = 1;
};

/// Appends the series, and says once that percentiles are unknown. Throws Error for figures that cannot be.
void add_summary(Result& result, Summary summary);

/// A line about one thread or CPU.
struct SummaryRow {
    std::int64_t key = 0;       ///< It rises from row to row within one refresh.
    std::int64_t progress = 0;  ///< It never falls within one run.
    std::int64_t identity = 0;  ///< Unless it is 0, it never changes within one run.
    std::vector<Summary> stages;
};

/// If there is a row at these lines, it reads it and leaves them after it. Throws Error, and stays, for a damaged one.
using ReadSummaryRow = std::function<std::optional<SummaryRow>(Lines&)>;

/// The latest figures of a run that starts with a row. It ends where they cannot be a later state of it, at a prompt
/// or another run, or at a line for which `is_end` holds. A damaged row matters only in the last refresh.
std::vector<SummaryRow> read_refreshes(Lines& lines, const ReadSummaryRow& read_row,
                                       bool (*is_end)(std::string_view line) = nullptr);

/// Adds every stage of the rows.
void add_summary_rows(Result& result, std::vector<SummaryRow> rows);

/// Visits what a tool printed below its figures, up to a prompt or the next run. Returns where that is.
Lines visit_lines_below(const Lines& start, const std::function<void(std::string_view line)>& visit);

/// Makes the series hold a latency that is stated below its figures, which may have been taken before it.
void include_stated_latency(Series& series, std::int64_t ns, std::int64_t resolution_ns);

}  // namespace bc635
