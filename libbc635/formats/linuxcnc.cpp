#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/summary.hpp"

/// LinuxCNC's latency-histogram --nox: "7 s servo min: -11.300 us max: 12.600 us sdev: 0.600 us", each line so far.
namespace bc635 {
namespace {

struct LinuxcncStart {
    std::int64_t seconds;
    std::string_view thread;
};

std::optional<LinuxcncStart> linuxcnc_start(std::string_view line) {
    if (line.empty() || !is_digit(line[0])) {
        return std::nullopt;
    }
    const auto seconds = to_integer(take_word(line));
    const std::string_view unit = take_word(line);
    const std::string_view thread = take_word(line);
    return seconds && (unit == "s" || unit == "secs") && (thread == "base" || thread == "servo")
               ? std::optional(LinuxcncStart{*seconds, thread})
               : std::nullopt;
}

std::int64_t linuxcnc_figure_ns(std::string_view line, std::string_view label) {
    std::string_view rest = after_inner_label(line, label).value_or("");
    const auto number = to_number(take_word(rest));
    const auto unit_ns = unit_named(take_word(rest));
    if (!number || !unit_ns) {
        throw bad_input("the line lacks its {} with a unit; it is damaged or cut short", label);
    }
    return scaled_ns(*number, *unit_ns);
}

std::optional<SummaryRow> read_linuxcnc_row(Lines& lines) {
    const std::string_view line = lines.text();
    const auto start = linuxcnc_start(line);
    if (!start) {
        return std::nullopt;
    }
    SummaryRow row{start->thread == "base" ? 0 : 1, start->seconds};
    row.stages.push_back({{.name = std::string(start->thread),
                           .min_ns = linuxcnc_figure_ns(line, "min:"),
                           .max_ns = linuxcnc_figure_ns(line, "max:"),
                           .stddev_ns = linuxcnc_figure_ns(line, "sdev:")}});
    lines.advance();
    return row;
}

}  // namespace

bool starts_linuxcnc(const Lines& lines) {
    return linuxcnc_start(lines.text()) && has_text(lines.text(), "min:");
}

Result read_linuxcnc(Lines& lines, const Surroundings& /*around*/) {
    Result result = imported_result("LinuxCNC");
    std::vector<SummaryRow> rows = read_refreshes(lines, read_linuxcnc_row);
    result.duration_ns = scaled_ns(rows.back().progress, kSecond);
    add_summary_rows(result, std::move(rows));
    return result;
}

}  // namespace bc635
