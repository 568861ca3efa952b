#pragma once

#include <bc635/result.hpp>

#include "libbc635/formats/lines.hpp"
#include "libbc635/formats/load.hpp"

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

}  // namespace bc635
