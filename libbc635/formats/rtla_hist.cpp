#include <algorithm>
#include <array>
#include <numeric>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/rtla.hpp"
#include "libbc635/result/result_format.hpp"

/// The tables of rtla timerlat hist and rtla osnoise hist.
namespace bc635 {
namespace {

/// The series that a heading such as "IRQ-001" names.
std::optional<Series> timerlat_column(std::string_view heading) {
    constexpr std::array<std::pair<std::string_view, const char*>, 4> kStages{
        {{"IRQ-", "irq"}, {"Thr-", "thread"}, {"Usr-", "user"}, {"CPU-", "gap"}}};
    for (const auto& [prefix, stage] : kStages) {
        const std::int64_t cpu = heading.starts_with(prefix) ? to_integer(heading.substr(4)).value_or(-1) : -1;
        if (cpu >= 0 && cpu <= kLargestCpuInFile) {
            return Series{.stage = stage, .cpu = static_cast<int>(cpu)};
        }
    }
    return std::nullopt;
}

std::vector<Series> read_timerlat_headings(std::string_view line) {
    if (take_word(line) != "Index") {
        throw bad_input("the rows have no index, so their latency is unknown; run rtla without --no-index");
    }
    std::vector<Series> columns;
    while (auto column = timerlat_column(take_word(line))) {
        columns.push_back(std::move(*column));
        check_column_count(columns.size());
    }
    return columns;
}

void check_timerlat_width(std::size_t values, std::size_t columns) {
    if (values != columns) {
        throw bad_input("it has {} values under {} headings; it is damaged, wrapped or cut short", values, columns);
    }
}

/// The rows, each one unit wide for now, and the widest that rtla's buckets can have been: 0 if nothing shows it.
struct TimerlatRows {
    CountTable table;
    std::int64_t width_ns = 0;
};

TimerlatRows read_timerlat_rows(Lines& lines, std::size_t columns, std::int64_t unit_ns) {
    constexpr std::int64_t kNineDigits = 1'000'000'000;
    TimerlatRows rows{CountTable(unit_ns)};
    Counts row;
    for (; !lines.text().starts_with("over:"); lines.advance()) {
        if (lines.done() || (!is_digit(lines.text()[0]) && starts_headed_run(lines))) {
            throw bad_input(
                "the table is cut short: without its 'over:' line the tail is unknown; give the whole output");
        }
        if (!is_digit(lines.text()[0])) {
            continue;
        }
        read_counts(lines.text(), row);
        // An index of six digits runs into a count of nine.
        if (row.size() == columns && row[0] >= 100'000 * kNineDigits) {
            row.insert(row.begin(), row[0] / kNineDigits);
            row[1] %= kNineDigits;
        }
        check_timerlat_width(row.size() - 1, columns);
        const std::int64_t low_ns = scaled_ns(row[0], unit_ns);
        rows.table.add_row(low_ns, std::span(row).subspan(1));
        rows.width_ns = std::gcd(rows.width_ns, low_ns);
    }
    rows.table.columns().resize(columns);
    return rows;
}

using SummaryLine = std::vector<std::optional<std::int64_t>>;

/// On a console, the kernel's messages fall between any two lines.
void skip_kernel_messages(Lines& lines) {
    while (lines.text().starts_with('[') && !starts_headed_run(lines)) {
        lines.advance();
    }
}

/// A column without samples has `-`. Only osnoise's mean has decimals.
SummaryLine read_summary_line(Lines& lines, std::string_view label, std::size_t columns, std::int64_t unit_ns = 0) {
    const auto text = after_label(lines.text(), label);
    if (!text) {
        throw bad_input("the summary is cut short: its '{}' line is missing; give the whole output", label);
    }
    std::vector<std::string_view> cells = leading_values(*text);
    while (cells.size() > columns && cells.back() == "-") {
        cells.pop_back();
    }
    check_timerlat_width(cells.size(), columns);
    SummaryLine values = mapped(cells, [&](std::string_view cell) -> std::optional<std::int64_t> {
        if (cell == "-") {
            return std::nullopt;
        }
        if (label == "avg:" && has_text(cell, ".")) {
            return scaled_ns(parse_number(cell, 0, 1e18), unit_ns);
        }
        const std::int64_t whole = parse_integer(cell, 0, kUnbounded);
        return unit_ns == 0 ? whole : scaled_ns(whole, unit_ns);
    });
    lines.advance();
    skip_kernel_messages(lines);
    return values;
}

/// The last figure can lose digits and still be a number, but it then ends before the one above it.
void refuse_cut_maximum(const Lines& mean) {
    const Lines maximum = mean.next();
    const std::string_view above = mean.text();
    if (maximum.is_unfinished() && has_text(maximum.text(), "    ") && maximum.text().size() < above.size() &&
        above.find_first_not_of("avg: -.0123456789") == std::string_view::npos) {
        throw bad_input("line {}: the file is cut short in its maxima; copy it again", maximum.number());
    }
}

struct TimerlatSummary {
    SummaryLine over;
    SummaryLine count;
    SummaryLine minimum;
    SummaryLine mean;
    SummaryLine maximum;
    bool has_decimals = false;
};

TimerlatSummary read_timerlat_summary(Lines& lines, std::size_t columns, std::int64_t unit_ns) {
    const SummaryLine unknown(columns);
    TimerlatSummary summary{read_summary_line(lines, "over:", columns), unknown, unknown, unknown, unknown};
    const std::string_view next = lines.text();
    if (!lines.done() && (std::string_view("count:").starts_with(next.substr(0, 6)) || next.starts_with("min:"))) {
        summary.count = read_summary_line(lines, "count:", columns);
        summary.minimum = read_summary_line(lines, "min:", columns, unit_ns);
        refuse_cut_maximum(lines);
        summary.has_decimals = has_text(lines.text(), ".");
        summary.mean = read_summary_line(lines, "avg:", columns, unit_ns);
        summary.maximum = read_summary_line(lines, "max:", columns, unit_ns);
    }
    return summary;
}

/// From "0 00:01:00", which starts with the days.
std::optional<std::int64_t> timerlat_duration(std::string_view text) {
    const std::int64_t days = to_integer(take_word(text)).value_or(-1);
    const std::vector<std::string_view> parts = split(take_word(text).substr(0, 8), ':');
    std::int64_t seconds = 0;
    for (const std::string_view part : parts) {
        seconds = seconds * 60 + to_integer(part).value_or(0);
    }
    const bool is_valid = days >= 0 && days < 36'500 && parts.size() == 3 && seconds >= 0;
    return is_valid ? std::optional(days * kDay + seconds * kSecond) : std::nullopt;
}

/// The number of whole numbers in a line that has nothing else but a remark, or 0.
std::size_t whole_numbers_in(std::string_view line) {
    std::size_t numbers = 0;
    for (auto word = take_word(line); !word.empty() && !is_remark(word); word = take_word(line), ++numbers) {
        if (!std::ranges::all_of(word, is_digit)) {
            return 0;
        }
    }
    return numbers;
}

}  // namespace

bool starts_rtla_hist(const Lines& lines) {
    const auto after_index = after_label(lines.text(), "Index");
    std::string_view line = after_index.value_or(lines.text());
    // A page of notes may start a line with a CPU's name.
    return (line.starts_with('I') || line.starts_with('T') || line.starts_with('U') ||
            (line.starts_with('C') && after_index)) &&
           timerlat_column(take_word(line));
}

/// With --no-header, only the line after the rows shows whose they are.
bool starts_rtla_rows(const Lines& lines) {
    const std::size_t numbers = is_digit(lines.text()[0]) ? whole_numbers_in(lines.text()) : 0;
    if (numbers < 2) {
        return false;
    }
    Lines below = lines;
    while (whole_numbers_in(below.text()) == numbers && !below.is_far_from(lines)) {
        below.advance();
    }
    return below.text().starts_with("over:");
}

Result read_rtla_hist(Lines& lines, const Surroundings& around) {
    constexpr std::size_t kRowsThatShowTheWidth = 8;
    Result result = imported_result("");
    result.duration_ns = timerlat_duration(around.above.last_after("Duration:").value_or(""));
    const std::int64_t unit_ns =
        rtla_unit(result, around.above.last_after("Time unit is").value_or(""), around.options);
    const bool has_headings = starts_rtla_hist(lines);
    std::vector<Series> columns;
    if (has_headings) {
        columns = read_timerlat_headings(lines.text());
        lines.advance();
    } else {
        check_column_count(whole_numbers_in(lines.text()) - 1);
        columns.resize(whole_numbers_in(lines.text()) - 1);
    }
    TimerlatRows rows = read_timerlat_rows(lines, columns.size(), unit_ns);
    const TimerlatSummary summary = read_timerlat_summary(lines, columns.size(), unit_ns);
    const bool is_osnoise = has_headings ? columns.front().stage == "gap" : summary.has_decimals;
    result.conditions.set("tool", is_osnoise ? "rtla osnoise" : "rtla timerlat");
    for (std::size_t i = 0; is_osnoise && i < columns.size(); ++i) {
        rows.width_ns = std::gcd(rows.width_ns, summary.maximum[i].value_or(0));
    }
    for (std::size_t i = 0; i < columns.size(); ++i) {
        columns[i].stage = is_osnoise ? "gap" : columns[i].stage;
        columns[i].min_ns = summary.minimum[i];
        columns[i].mean_ns = summary.mean[i];
        columns[i].max_ns = summary.maximum[i];
        add_rtla_column(result, std::move(columns[i]), std::exchange(rows.table.columns()[i], {}),
                        {unit_ns, rows.width_ns, rows.table.end_ns()}, summary.over[i].value_or(0), summary.count[i]);
    }
    if (!summary.count.front()) {
        add_warning(result, "there is no summary, as with --no-summary, so nothing shows whether rows are missing");
    }
    const bool overflowed = std::ranges::any_of(summary.over, [](const auto& over) { return over > 0; });
    if (overflowed && rows.width_ns > unit_ns && rows.table.rows() < kRowsThatShowTheWidth) {
        add_warning(result, fmt::format("rtla does not state its bucket size; {} was taken from the few rows",
                                        format_duration(rows.width_ns)));
    }
    note_rtla_stop(result, lines);
    return result;
}

}  // namespace bc635
