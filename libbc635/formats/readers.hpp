#pragma once

#include <bc635/result.hpp>

#include "libbc635/formats/lines.hpp"
#include "libbc635/formats/load.hpp"

/// Each format has a function that tells whether a run starts at a line, and one that reads the run and leaves the
/// lines at the first that is not its own. A reader throws Error, and the caller adds the line at which it stopped.
/// load.cpp has the table of them.
namespace bc635 {

/// What a reader may need beside its own lines.
struct Surroundings {
    LinesAbove& above;  ///< From the end of the run before.
    const ReadOptions& options;
};

/// Whether a run of any format starts here with a heading, and not merely with a row.
bool starts_headed_run(const Lines& lines);
/// The same with a heading or a row, but not with bare samples.
bool starts_any_run(const Lines& lines);

bool starts_json(const Lines& lines);
Result read_json(Lines& lines, const Surroundings& around);

bool starts_printed_result(const Lines& lines);
Result read_printed_result(Lines& lines, const Surroundings& around);

bool starts_csv(const Lines& lines);
Result read_csv(Lines& lines, const Surroundings& around);

bool starts_cyclictest(const Lines& lines);
bool starts_cyclictest_rows(const Lines& lines);
bool starts_cyclictest_footer(const Lines& lines);
Result read_cyclictest(Lines& lines, const Surroundings& around);

/// Marks a run that ended at the limit of -b.
void note_cyclictest_break(Result& result);

bool starts_cyclictest_summary(const Lines& lines);
Result read_cyclictest_summary(Lines& lines, const Surroundings& around);

bool starts_cyclictest_verbose(const Lines& lines);
Result read_cyclictest_verbose(Lines& lines, const Surroundings& around);

bool starts_rtla_hist(const Lines& lines);
bool starts_rtla_rows(const Lines& lines);
Result read_rtla_hist(Lines& lines, const Surroundings& around);

bool starts_timerlat_top(const Lines& lines);
Result read_timerlat_top(Lines& lines, const Surroundings& around);

bool starts_osnoise_top(const Lines& lines);
Result read_osnoise_top(Lines& lines, const Surroundings& around);

bool starts_oslat(const Lines& lines);
Result read_oslat(Lines& lines, const Surroundings& around);

bool starts_hwlatdetect(const Lines& lines);
Result read_hwlatdetect(Lines& lines, const Surroundings& around);

bool starts_xenomai(const Lines& lines);
Result read_xenomai(Lines& lines, const Surroundings& around);

bool starts_rttest_summary(const Lines& lines);
Result read_rttest_summary(Lines& lines, const Surroundings& around);

bool starts_rteval(const Lines& lines);
Result read_rteval(Lines& lines, const Surroundings& around);

bool starts_linuxcnc(const Lines& lines);
Result read_linuxcnc(Lines& lines, const Surroundings& around);

bool starts_range_table(const Lines& lines);
Result read_range_table(Lines& lines, const Surroundings& around);

bool starts_sample_table(const Lines& lines);
/// The same for a table whose headings are too plain to be some line of a log.
bool starts_latency_table(const Lines& lines);
Result read_sample_table(Lines& lines, const Surroundings& around);
/// For what starts like a list. Nothing, and the lines stay, unless the heading or the options show several columns.
std::optional<Result> read_rows_of_samples(Lines& lines, std::string_view heading, const ReadOptions& options);

bool starts_sample_list(const Lines& lines);
Result read_sample_list(Lines& lines, const Surroundings& around);

}  // namespace bc635
