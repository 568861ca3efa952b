#include <algorithm>
#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/formats/range_table.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/result_format.hpp"

/// Reads the text that `show` prints. It has each stage with its CPUs pooled, and its figures rounded.
namespace bc635 {
namespace {

constexpr std::string_view kTitleEnd = " (bars are logarithmic)";
constexpr std::size_t kLongestPrintedLine = 4096;

bool is_printed_title(std::string_view line) {
    return line.ends_with(kTitleEnd) || line.ends_with(kNoRowsMark);
}

/// Nothing for an interval or a dash.
std::optional<std::int64_t> exact_duration(std::string_view text) {
    try {
        return parse_duration(text);
    } catch (const Error&) {
        return std::nullopt;
    }
}

struct Headline {
    std::string_view label;
    std::string_view kind;
    std::string_view started;
    std::string_view duration;
};

/// From "slot 2: latency from source uio, 2026-01-31T09:00:00Z, for 3s".
std::optional<Headline> parse_headline(std::string_view line) {
    constexpr std::array<std::string_view, 7> kKinds{"latency", "noise",   "cache",   "switch",
                                                     "timers",  "packets", "arrivals"};
    constexpr std::size_t kLongestEnd = 128;
    const std::size_t end_start = line.size() - std::min(line.size(), kLongestEnd);
    // The first search is the faster, since a line has many blanks.
    if (!has_text(line.substr(end_start), "from ") || !has_text(line.substr(end_start), " from ")) {
        return std::nullopt;
    }
    const std::size_t from = line.rfind(" from ");
    const std::size_t colon = line.rfind(": ", from);
    Headline headline{.kind = line.substr(0, from)};
    if (colon != std::string_view::npos && colon + 2 <= from) {
        headline = {line.substr(0, colon), line.substr(colon + 2, from - colon - 2)};
    }
    const std::vector<std::string_view> parts = split(line.substr(from + 6), ',');
    const bool has_source = parts[0] == "the host's timer interrupt" || parts[0] == "an imported file" ||
                            parts[0] == "an unknown source" ||
                            (parts[0].starts_with("source ") && words(parts[0]).size() == 2);
    for (const std::string_view part : std::span(parts).subspan(1)) {
        headline.started = part.ends_with('Z') ? trim(part) : headline.started;
        headline.duration = after_label(part, " for ").value_or(headline.duration);
    }
    const bool has_kind = std::ranges::find(kKinds, headline.kind) != kKinds.end();
    return has_source && has_kind && !line.starts_with(kRunNote) && !line.starts_with('"') ? std::optional(headline)
                                                                                           : std::nullopt;
}

/// The views derive these from a series' own figures, and would print them twice.
bool is_derived_warning(std::string_view warning) {
    constexpr std::array<std::string_view, 5> kWords{"stalls missed ", " were missed with unknown latency",
                                                     " came before they were due", " samples overflowed at ",
                                                     "the stated maximum is below the last row"};
    return std::ranges::any_of(kWords, [&](std::string_view known) { return has_text(warning, known); });
}

class PrintedReader {
public:
    explicit PrintedReader(const Headline& headline) {
        result_.kind = headline.kind;
        result_.label = headline.label;
        if (!headline.started.empty()) {
            result_.started_unix_ns = parse_time(headline.started);
        }
        if (const auto duration_ns = exact_duration(headline.duration); duration_ns >= 0) {
            result_.duration_ns = duration_ns;
        }
    }

    Result read(Lines& lines) {
        for (; !lines.done() && !is_printed_title(lines.text()) && !parse_headline(lines.text()); lines.advance()) {
            if (lines.text() == "No samples.") {
                lines.advance();
                return std::move(result_);
            }
            read_line_above_rows(lines.text());
        }
        if (columns_.empty()) {
            throw bad_input("the result is cut short: its summary is missing; give the whole output");
        }
        std::erase_if(columns_, [](const Column& column) { return column.count == 0 && column.is_counted; });
        for (Column& column : columns_) {
            read_histogram(lines, column, &column == &columns_.back());
        }
        return std::move(result_);
    }

private:
    struct Column {
        Series series;
        std::uint64_t count = 0;
        bool is_counted = true;
    };

    void read_line_above_rows(std::string_view line) {
        std::string_view cells = line;
        const std::string_view name = take_word(cells);
        if (name == "warning:") {
            if (!is_derived_warning(cells)) {
                add_warning(result_, std::string(trim(cells)));
            }
        } else if (name == "count" && !leading_values(cells).empty()) {
            start_summary_table(cells);
        } else if (name.starts_with("worst") && has_text(line, " on CPU ")) {
            worst_lines_.emplace_back(line.substr(0, kLongestPrintedLine));
            check_column_count(worst_lines_.size());
        } else if (!columns_.empty()) {
            read_summary_row(name, cells);
        } else if (line.starts_with(kSimulatedMark)) {
            result_.simulated = true;
        } else if (line.starts_with(kIncompleteMark)) {
            result_.complete = false;
        } else if (after_label(line, "all ") && has_text(line, " CPUs")) {
            has_cpu_columns_ = true;
        } else {
            read_conditions(line);
        }
    }

    /// The others cannot be told from the words around them, and decide no verdict.
    void read_conditions(std::string_view line) {
        for (const std::string_view item : split(line.substr(0, kLongestPrintedLine), ',')) {
            if (const auto period = after_label(item, " period "); period && exact_duration(*period) > 0) {
                result_.conditions.set("period_ns", exact_duration(*period));
            } else if (trim(item).starts_with("tool ")) {
                result_.conditions.set("tool", trim(item).substr(5));
            }
        }
    }

    void start_summary_table(std::string_view cells) {
        table_start_ = columns_.size();
        for (const std::string_view cell : leading_values(cells)) {
            if (!has_cpu_columns_ || columns_.empty()) {
                columns_.push_back(cell == "-" ? Column{.is_counted = false}
                                               : Column{.count = parse_grouped_count(cell)});
            }
        }
        check_column_count(columns_.size());
    }

    void read_summary_row(std::string_view name, std::string_view cells) {
        constexpr std::array<std::pair<std::string_view, std::uint64_t Series::*>, 5> kCounters{
            {{"missed", &Series::missed},
             {"unarmed", &Series::unarmed},
             {"overruns", &Series::overruns},
             {"early", &Series::early},
             {"spurious", &Series::spurious}}};
        for (Column& column : std::span(columns_).subspan(table_start_)) {
            std::string_view cell = take_word(cells);
            if (const auto rest = after_label(cells, " to ")) {
                cells = *rest;
                take_word(cells);
                cell = "-";
            }
            for (const auto& [label, counter] : kCounters) {
                if (name == label && cell != "-") {
                    column.series.*counter = parse_grouped_count(cell);
                    knows_missed_ = knows_missed_ || name == "missed";
                }
            }
            if (name == "minimum" || name == "maximum") {
                (name == "minimum" ? column.series.min_ns : column.series.max_ns) = exact_duration(cell);
            } else if (name == "mean" || name == "deviation") {
                (name == "mean" ? column.series.mean_ns : column.series.stddev_ns) = exact_duration(cell);
            }
        }
        if (knows_missed_ && result_.conditions["tool"].is_null()) {
            result_.conditions.set("tool", kOwnTool);
        }
    }

    /// From "latency:irq, all 2 CPUs". A series of one CPU has it in its "worst" line.
    void read_title(std::string_view title, Series& series) const {
        constexpr std::array<std::string_view, 6> kStages{"irq", "thread", "user", "poll", "gap", "switch"};
        const bool is_pooled = title.ends_with(" CPUs") && has_text(title, ", all ");
        title = is_pooled ? title.substr(0, title.rfind(", all ")) : title;
        const std::size_t colon = title.rfind(':');
        const bool has_stage =
            colon != std::string_view::npos && std::ranges::count(kStages, title.substr(colon + 1)) > 0;
        series.name = title.substr(0, has_stage ? colon : title.size());
        series.stage = has_stage ? title.substr(colon + 1) : "unknown";
        const std::string own_start = fmt::format("worst {}: ", title);
        for (const std::string_view line : worst_lines_) {
            if (!is_pooled && (line.starts_with("worst: ") || line.starts_with(own_start))) {
                std::string_view cpu = line.substr(line.rfind(" on CPU ") + 8);
                series.cpu = static_cast<int>(parse_integer(take_word(cpu), 0, kLargestCpuInFile));
            }
        }
    }

    void read_histogram(Lines& lines, Column& column, bool is_last) {
        if (!column.is_counted && lines.text().ends_with(kNoRowsMark)) {
            read_title(lines.text().substr(0, lines.text().size() - kNoRowsMark.size()), column.series);
            add_summary(result_, {std::move(column.series)});
            lines.advance();
            return;
        }
        if (!lines.text().ends_with(kTitleEnd)) {
            throw bad_input("the result is cut short: a histogram is missing; give the whole output");
        }
        Series& series = column.series;
        read_title(lines.text().substr(0, lines.text().size() - kTitleEnd.size()), series);
        std::int64_t reached_ns = -kUnbounded;
        for (lines.advance(); !lines.done() && !is_printed_title(lines.text()); lines.advance()) {
            if (is_last && series.count() >= column.count && !starts_range_table(lines)) {
                break;
            }
            if (is_range_row(lines.text())) {
                const Bucket row = parse_range_row(lines.text());
                if (row.low_ns < reached_ns) {
                    break;
                }
                series.histogram.add(row);
                reached_ns = row.high_ns;
            } else if (starts_headed_run(lines)) {
                break;
            }
        }
        if (is_last && stops_early(series, column.count)) {
            throw bad_input("the result is cut short: its rows hold {} of {} samples; give the whole output",
                            format_count(series.count()), format_count(column.count));
        }
        add_series(result_, std::move(series), {.in_rows = column.count, .rounds_up = true});
    }

    Result result_ = imported_result("");
    std::vector<Column> columns_;
    std::size_t table_start_ = 0;
    std::vector<std::string> worst_lines_;
    bool has_cpu_columns_ = false;  ///< The first column is then the sum of the others.
    bool knows_missed_ = false;
};

}  // namespace

bool starts_printed_result(const Lines& lines) {
    return parse_headline(lines.text()).has_value();
}

Result read_printed_result(Lines& lines, const Surroundings& /*around*/) {
    PrintedReader reader(parse_headline(lines.text()).value_or(Headline{}));
    lines.advance();
    return reader.read(lines);
}

}  // namespace bc635
