#include <algorithm>
#include <array>
#include <numeric>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// The series that a heading such as "IRQ-001" names.
std::optional<Series> timerlat_column(std::string_view heading) {
    constexpr std::array<std::pair<std::string_view, const char*>, 3> kStages{
        {{"IRQ-", "irq"}, {"Thr-", "thread"}, {"Usr-", "user"}}};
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
    TimerlatRows rows;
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
        rows.table.add_row(low_ns, low_ns + unit_ns, std::span(row).subspan(1));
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

/// A column without samples has `-`.
SummaryLine read_summary_line(Lines& lines, std::string_view label, std::size_t columns) {
    const auto text = after_label(lines.text(), label);
    if (!text) {
        throw bad_input("the summary is cut short: its '{}' line is missing; give the whole output", label);
    }
    std::vector<std::string_view> cells = leading_values(*text);
    while (cells.size() > columns && cells.back() == "-") {
        cells.pop_back();
    }
    check_timerlat_width(cells.size(), columns);
    SummaryLine values = mapped(cells, [](std::string_view cell) {
        return cell == "-" ? std::nullopt : std::optional(parse_integer(cell, 0, kUnbounded));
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
        above.find_first_not_of("avg: -0123456789") == std::string_view::npos) {
        throw bad_input("line {}: the file is cut short in its maxima; copy it again", maximum.number());
    }
}

struct TimerlatSummary {
    SummaryLine over;
    SummaryLine count;
    SummaryLine minimum;
    SummaryLine mean;
    SummaryLine maximum;
};

TimerlatSummary read_timerlat_summary(Lines& lines, std::size_t columns) {
    const SummaryLine unknown(columns);
    TimerlatSummary summary{read_summary_line(lines, "over:", columns), unknown, unknown, unknown, unknown};
    const std::string_view next = lines.text();
    if (!lines.done() && (std::string_view("count:").starts_with(next.substr(0, 6)) || next.starts_with("min:"))) {
        summary.count = read_summary_line(lines, "count:", columns);
        summary.minimum = read_summary_line(lines, "min:", columns);
        refuse_cut_maximum(lines);
        summary.mean = read_summary_line(lines, "avg:", columns);
        summary.maximum = read_summary_line(lines, "max:", columns);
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

std::int64_t timerlat_unit(Result& result, const Surroundings& around) {
    std::string_view stated = around.above.last_after("Time unit is").value_or("");
    if (const auto unit_ns = unit_named(take_word(stated))) {
        return *unit_ns;
    }
    if (!around.unit_ns) {
        add_warning(result, "the line with rtla's unit is missing, so microseconds were taken; --unit ns changes that");
    }
    return around.unit_ns.value_or(kMicrosecond);
}

void add_timerlat_column(Result& result, Series series, const Histogram& rows, std::int64_t width_ns, Stated stated) {
    if (width_ns == 0) {
        // Only the first row is there, and its width is not known, so it cannot be told from the overflows.
        const std::int64_t high_ns = series.max_ns ? *series.max_ns + stated.resolution_ns : kUnbounded;
        series.histogram.add({0, high_ns, rows.count()});
    } else {
        for (const Bucket& row : rows.buckets()) {
            series.histogram.add({row.low_ns, scaled_ns(row.low_ns + width_ns, 1), row.count});
        }
        const std::int64_t rows_end_ns = stated.overflows_from_ns - stated.resolution_ns + width_ns;
        if (stated.overflows > 0 && series.max_ns.value_or(kUnbounded) >= rows_end_ns) {
            stated.overflows_from_ns = scaled_ns(rows_end_ns, 1);
        }
    }
    add_series(result, std::move(series), stated);
}

}  // namespace

bool starts_timerlat(const Lines& lines) {
    std::string_view line = after_label(lines.text(), "Index").value_or(lines.text());
    return (line.starts_with('I') || line.starts_with('T') || line.starts_with('U')) &&
           timerlat_column(take_word(line));
}

Result read_timerlat(Lines& lines, const Surroundings& around) {
    constexpr std::size_t kRowsThatShowTheWidth = 8;
    Result result = imported_result("rtla timerlat");
    result.duration_ns = timerlat_duration(around.above.last_after("Duration:").value_or(""));
    const std::int64_t unit_ns = timerlat_unit(result, around);
    std::vector<Series> columns = read_timerlat_headings(lines.text());
    lines.advance();
    TimerlatRows rows = read_timerlat_rows(lines, columns.size(), unit_ns);
    const TimerlatSummary summary = read_timerlat_summary(lines, columns.size());
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const auto stated_ns = [&](const SummaryLine& line) {
            const std::optional<std::int64_t> value = line[i];
            return value ? std::optional(scaled_ns(*value, unit_ns)) : std::nullopt;
        };
        columns[i].min_ns = stated_ns(summary.minimum);
        columns[i].mean_ns = stated_ns(summary.mean);
        columns[i].max_ns = stated_ns(summary.maximum);
        const std::int64_t overflows = summary.over[i].value_or(0);
        Stated stated{.overflows = static_cast<std::uint64_t>(overflows),
                      .overflows_from_ns = rows.table.end_ns(),
                      .resolution_ns = unit_ns};
        if (const std::optional<std::int64_t> count = summary.count[i]) {
            stated.in_rows = std::max<std::int64_t>(*count - overflows, 0);
        }
        add_timerlat_column(result, std::move(columns[i]), rows.table.columns()[i], rows.width_ns, stated);
    }
    if (!summary.count.front()) {
        add_warning(result, "there is no summary, as with --no-summary, so nothing shows whether rows are missing");
    }
    const bool overflowed = std::ranges::any_of(summary.over, [](const auto& over) { return over > 0; });
    if (overflowed && rows.width_ns > unit_ns && rows.table.rows() < kRowsThatShowTheWidth) {
        add_warning(result, fmt::format("rtla does not state its bucket size; {} was taken from the few rows",
                                        format_duration(rows.width_ns)));
    }
    return result;
}

}  // namespace bc635
