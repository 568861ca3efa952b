#include <algorithm>
#include <map>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/cells.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/summary.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

using CsvCells = std::vector<std::string>;

CsvCells csv_cells(std::string_view line, char separator) {
    Cells cells;
    split_cells(line, separator, cells);
    return mapped(cells, cell_text);
}

struct CsvColumn {
    std::size_t index = 0;
    std::optional<std::int64_t> unit_ns;
};

struct CsvHeadings {
    char separator = ',';
    std::size_t size = 0;
    std::map<std::string, CsvColumn, std::less<>> columns;  ///< By heading, in lower case and without its unit.
    std::string repeated;
};

CsvHeadings headings_between(std::string_view line, char separator) {
    CsvHeadings headings{separator};
    const CsvCells cells = csv_cells(line, separator);
    for (std::size_t index = 0; index < cells.size() && !is_remark(cells[index]); ++index) {
        std::string name = lower_case(cells[index].substr(0, cells[index].find_first_of("#<")));
        name = trim(name);
        const auto unit_ns = unit_of_heading(name);
        name.resize(unit_ns ? std::min(name.find_first_of("_ (["), name.size()) : name.size());
        std::ranges::replace(name, ' ', '_');
        if (!name.empty()) {
            headings.repeated =
                headings.columns.emplace(name, CsvColumn{index, unit_ns}).second ? headings.repeated : name;
            headings.size = index + 1;
        }
    }
    return headings;
}

std::optional<CsvHeadings> parse_headings(std::string_view line) {
    constexpr std::size_t kLongestHeadings = 4096;
    if (line.size() > kLongestHeadings || !(has_text(line, "ount") || has_text(line, "OUNT")) ||
        std::ranges::count(line, '"') % 2 != 0) {
        return std::nullopt;
    }
    for (const char separator : {',', ';', '\t', '|', ' '}) {
        try {
            CsvHeadings headings = headings_between(line, separator);
            if (headings.columns.contains("low") && headings.columns.contains("high") &&
                headings.columns.contains("count")) {
                return headings;
            }
        } catch (const Error&) {
            // Quotes that do not pair up show that this is not the separator.
        }
    }
    return std::nullopt;
}

/// One row, whose cells are found by heading. An empty or absent cell is unknown.
class CsvRow {
public:
    CsvRow(const CsvHeadings& headings, const NumberStyle& style, CsvCells cells, std::optional<std::int64_t> unit_ns)
        : headings_(headings), style_(style), cells_(std::move(cells)), unit_ns_(unit_ns) {}

    std::string text(std::string_view heading) const {
        const std::string_view found = cell(heading);
        const bool is_guarded = found.size() > 1 && found[0] == '\'' && has_text(kFormulaStarts, found.substr(1, 1));
        return std::string(found.substr(is_guarded ? 1 : 0));
    }

    std::optional<std::int64_t> count(std::string_view heading) const {
        return convert(heading, [&](std::string_view number) { return style_.count(number); });
    }

    std::optional<std::int64_t> ns(std::string_view heading) const {
        return convert(heading, [&](std::string_view number) { return style_.duration_ns(number, unit(heading)); });
    }

    std::optional<double> fractional_ns(std::string_view heading) const {
        // The first call checks the range.
        return ns(heading) ? std::optional(style_.fraction(value(heading)) * static_cast<double>(unit(heading)))
                           : std::nullopt;
    }

private:
    std::string_view cell(std::string_view heading) const {
        const auto column = headings_.columns.find(heading);
        return column == headings_.columns.end() ? "" : std::string_view(cells_[column->second.index]);
    }

    /// Without a remark after it.
    std::string_view value(std::string_view heading) const {
        const std::string_view whole = cell(heading);
        for (std::size_t at = 1; at < whole.size(); ++at) {
            if (is_blank(whole[at - 1]) && is_remark(whole.substr(at))) {
                return trim(whole.substr(0, at));
            }
        }
        return whole;
    }

    std::int64_t unit(std::string_view heading) const {
        const std::optional<std::int64_t> own_ns = headings_.columns.find(heading)->second.unit_ns;
        const std::optional<std::int64_t> unit_ns = own_ns ? own_ns : unit_ns_;
        if (!unit_ns) {
            throw bad_input("its heading has no unit; write {}_us, or give --unit", heading);
        }
        return *unit_ns;
    }

    template <typename Convert>
    std::optional<std::int64_t> convert(std::string_view heading, const Convert& to_number) const {
        const std::string_view number = value(heading);
        const bool is_unknown = number.empty() || (heading == "high" && number == kNoEdge);
        return is_unknown ? std::nullopt : std::optional(with_context(heading, [&] { return to_number(number); }));
    }

    const CsvHeadings& headings_;
    const NumberStyle& style_;
    CsvCells cells_;
    std::optional<std::int64_t> unit_ns_;
};

/// A spreadsheet may have sorted the rows, so they are put in order at the end.
struct CsvSeries {
    Series series;
    std::optional<std::uint64_t> total;
    std::optional<std::int64_t> period_ns;
    std::vector<Bucket> samples;
    std::vector<Bucket> missed;
};

bool rows_overlap(const Bucket& one, const Bucket& other) {
    return one.low_ns < other.high_ns && other.low_ns < one.high_ns;
}

Histogram sorted_histogram(std::vector<Bucket> rows) {
    std::ranges::sort(rows, {}, &Bucket::low_ns);
    if (const auto row = std::ranges::adjacent_find(rows, rows_overlap); row != rows.end()) {
        throw bad_input("the row from {} overlaps another of its series, or is repeated", format_duration(row->low_ns));
    }
    return Histogram(std::move(rows));
}

/// The number of a series, or else its name, stage and CPU.
using SeriesKey = std::tuple<std::int64_t, std::string, std::string, std::optional<std::int64_t>>;

class CsvReader {
public:
    CsvReader(CsvHeadings headings, const ReadOptions& options)
        : headings_(std::move(headings)),
          style_(headings_.separator == ';' ? ',' : '.', options.decimal_mark),
          unit_ns_(options.unit_ns) {}

    Result read(Lines& lines) {
        for (Lines ahead = lines; !style_.is_settled() && !ends_table(ahead) && !ahead.is_far_from(lines);
             ahead.advance()) {
            learn_style(ahead.text());
        }
        std::size_t first_other_line = 0;
        Lines end = lines;
        for (; !ends_table(lines) && !lines.is_far_from(end); lines.advance()) {
            if (is_row(lines.text())) {
                read_row(lines);
                left_out_ = left_out_ == 0 ? first_other_line : left_out_;
                end = lines.next();
            } else if (first_other_line == 0 && !is_remark(lines.text()) && !is_empty_row(lines.text())) {
                first_other_line = lines.number();
            }
        }
        lines = end;
        return finish();
    }

private:
    std::size_t cells_in(std::string_view line) const { return 1 + std::ranges::count(line, headings_.separator); }

    /// A label can make a whole row look like the start of anything.
    bool ends_table(const Lines& lines) const {
        if (lines.done() || cells_in(lines.text()) >= headings_.size) {
            return lines.done() || (!starts_with_number(lines.text()) && starts_csv(lines));
        }
        return starts_any_run(lines);
    }

    static bool is_empty_row(std::string_view line) {
        return line.find_first_not_of(",;|\t\" ") == std::string_view::npos;
    }

    /// Whole or not. Prompts and notes do not start with a number, and have fewer separators.
    bool is_row(std::string_view line) const {
        const bool has_cells = cells_in(line) > std::max<std::size_t>(headings_.size / 2, 2);
        return starts_with_number(line.substr(line.starts_with('"') ? 1 : 0)) || is_failed_formula(line) ||
               (headings_.separator != ' ' && has_cells && !line.starts_with('#') && !is_empty_row(line));
    }

    void learn_style(std::string_view line) {
        try {
            const CsvCells cells = is_row(line) ? csv_cells(line, headings_.separator) : CsvCells{};
            for (const auto& [heading, column] : headings_.columns) {
                if (column.index < cells.size() &&
                    (column.unit_ns || heading == "count" || heading == "low" || heading == "high")) {
                    style_.learn_mark(cells[column.index]);
                }
            }
        } catch (const Error&) {
            // The error comes again, with its line, when the row is read.
        }
    }

    void read_row(const Lines& lines) {
        CsvCells cells = csv_cells(lines.text(), headings_.separator);
        // Trailing tabs are not kept, and neither are the empty cells between them.
        cells.resize(headings_.separator == '\t' && !lines.is_unfinished() ? std::max(cells.size(), headings_.size)
                                                                           : cells.size());
        if (cells.size() < headings_.size ||
            (cells.size() > headings_.size && starts_with_number(cells[headings_.size]))) {
            throw bad_input("the row has {} cells under {} headings; it is cut short, or has unquoted decimal commas",
                            cells.size(), headings_.size);
        }
        const CsvRow row(headings_, style_, std::move(cells), unit_ns_);
        CsvSeries& series = series_of(row);
        const auto count = row.count("count");
        const auto missed = row.count("missed").value_or(0);
        const auto low_ns = row.ns("low");
        if (!count || (!low_ns && (*count > 0 || missed > 0))) {
            throw bad_input("the row has no {}", count ? "low edge" : "count");
        }
        const std::int64_t high_ns = row.ns("high").value_or(kUnbounded);
        if (low_ns >= high_ns) {
            throw bad_input("the row's low edge must be below its high edge");
        }
        if (++rows_ > kMostFilledCells) {
            throw bad_input("it has more than the limit of {} rows", format_count(kMostFilledCells));
        }
        for (const auto& [rows, samples] : {std::pair(&series.samples, *count), std::pair(&series.missed, missed)}) {
            if (samples > 0) {
                const Bucket bucket{low_ns.value_or(0), high_ns, static_cast<std::uint64_t>(samples)};
                if (!rows->empty() && rows_overlap(rows->back(), bucket)) {
                    throw bad_input("the row overlaps another of its series, or is repeated");
                }
                rows->push_back(bucket);
            }
        }
    }

    CsvSeries& series_of(const CsvRow& row) {
        const auto cpu = row.count("cpu");
        const auto number = row.count("series");
        const SeriesKey key =
            number ? SeriesKey{*number, "", "", 0} : SeriesKey{0, row.text("name"), row.text("stage"), cpu};
        const auto [entry, is_new] = places_.try_emplace(key, series_.size());
        if (!is_new) {
            return series_[entry->second];
        }
        check_column_count(places_.size());
        if (cpu > kLargestCpuInFile) {
            throw bad_input("cpu: {} is not the number of a CPU", quote(row.text("cpu")));
        }
        if (series_.empty()) {
            read_run_cells(row);
        }
        Series series{.name = row.text("name").empty() ? "latency" : row.text("name"),
                      .stage = row.text("stage").empty() ? "unknown" : row.text("stage"),
                      .cpu = cpu,
                      .missed = static_cast<std::uint64_t>(row.count("total_missed").value_or(0)),
                      .min_ns = row.ns("min"),
                      .max_ns = row.ns("max"),
                      .mean_ns = row.fractional_ns("mean"),
                      .stddev_ns = row.fractional_ns("stddev")};
        return series_.emplace_back(CsvSeries{std::move(series), row.count("total"), row.ns("period")});
    }

    void read_run_cells(const CsvRow& row) {
        result_ = imported_result(row.text("tool"));
        result_.label = row.text("label");
        result_.kind = row.text("kind").empty() ? result_.kind : row.text("kind");
        if (const std::string simulated = lower_case(row.text("simulated")); !simulated.empty()) {
            result_.simulated = parse_choice(simulated, {"yes", "no"}) == "yes";
        }
        if (const std::string complete = lower_case(row.text("complete")); !complete.empty()) {
            result_.complete = parse_choice(complete, {"yes", "no"}) == "yes";
        }
        stated_series_ = row.count("series_count").value_or(0);
    }

    Result finish() {
        if (series_.empty()) {
            throw bad_input("the table has no rows; it is empty or cut short");
        }
        // By their numbers, or else as they came.
        auto order = mapped(places_, [](const auto& one) { return std::pair(std::get<0>(one.first), one.second); });
        std::ranges::sort(order);
        if (order.back().first != 0 && order.back().first < stated_series_) {
            throw bad_input("it is cut short after series {} of {}; if that is meant, drop the column series_count",
                            order.back().first, stated_series_);
        }
        if (std::ssize(order) < stated_series_) {
            add_warning(result_, fmt::format("it holds only {} of its {} series", order.size(), stated_series_));
        }
        const auto periods = mapped<Value>(order, [&](const auto& one) { return series_[one.second].period_ns; });
        if (!std::ranges::all_of(periods, &Value::is_null)) {
            set_common_or_each(result_.conditions, "period_ns", "periods_ns", periods);
        }
        for (const auto& [number, place] : order) {
            finish_series(series_[place], place + 1 == series_.size());
        }
        return std::move(result_);
    }

    void finish_series(CsvSeries& one, bool is_last) {
        Series& series = one.series;
        series.histogram = sorted_histogram(std::move(one.samples));
        series.missed_histogram = sorted_histogram(std::move(one.missed));
        series.missed = std::max(series.missed, series.missed_histogram.count());
        for (const Bucket& bucket : series.histogram.buckets()) {
            series.early += bucket.high_ns <= 0 ? bucket.count : 0;
        }
        if (series.count() == 0 && !one.total && series.max_ns) {
            add_summary(result_, {std::move(series)});
            return;
        }
        if (is_last && one.total && stops_early(series, *one.total)) {
            throw bad_input("the table is cut short: the last series has {} of its {} samples", series.count(),
                            *one.total);
        }
        if (is_last && !one.total && left_out_ != 0) {
            add_warning(result_,
                        fmt::format("line {} is no row, and no total shows whether rows are missing", left_out_));
        }
        add_series(result_, std::move(series), {.in_rows = one.total, .rounds_up = true});
    }

    CsvHeadings headings_;
    NumberStyle style_;
    std::optional<std::int64_t> unit_ns_;
    Result result_;
    std::vector<CsvSeries> series_;
    std::map<SeriesKey, std::size_t> places_;
    std::int64_t stated_series_ = 0;
    std::size_t left_out_ = 0;
    std::size_t rows_ = 0;
};

}  // namespace

bool starts_csv(const Lines& lines) {
    return parse_headings(lines.text()).has_value();
}

Result read_csv(Lines& lines, const Surroundings& around) {
    CsvHeadings headings = parse_headings(lines.text()).value_or(CsvHeadings{});
    if (!headings.repeated.empty()) {
        throw bad_input("two columns have the heading {}", quote(headings.repeated));
    }
    lines.advance();
    return CsvReader(std::move(headings), around.options).read(lines);
}

}  // namespace bc635
