#pragma once

#include <bc635/result.hpp>

#include "libbc635/formats/lines.hpp"

/// Each format has a function that tells whether a run starts at a line, and one that reads the run and leaves the
/// lines at the first that is not its own. A reader throws Error, and the caller adds the line at which it stopped.
namespace bc635 {

/// What a reader may need beside its own lines.
struct Surroundings {
    Lines above;  ///< From the end of the run before.
    std::optional<std::int64_t> unit_ns;
};

/// Whether a run of any format starts here with a heading, and not merely with a row.
bool starts_headed_run(const Lines& lines);

bool starts_json(const Lines& lines);
Result read_json(Lines& lines, const Surroundings& around);

bool starts_printed_result(const Lines& lines);
Result read_printed_result(Lines& lines, const Surroundings& around);

bool starts_csv(const Lines& lines);
Result read_csv(Lines& lines, const Surroundings& around);

bool starts_cyclictest(const Lines& lines);
bool starts_cyclictest_rows(const Lines& lines);
Result read_cyclictest(Lines& lines, const Surroundings& around);

bool starts_timerlat(const Lines& lines);
Result read_timerlat(Lines& lines, const Surroundings& around);

bool starts_oslat(const Lines& lines);
Result read_oslat(Lines& lines, const Surroundings& around);

bool starts_range_table(const Lines& lines);
Result read_range_table(Lines& lines, const Surroundings& around);

bool starts_sample_list(const Lines& lines);
Result read_sample_list(Lines& lines, const Surroundings& around);

/// The `--json` file of cyclictest or oslat.
Result read_rt_tests_json(const Value& file);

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
