#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/sample_columns.hpp"
#include "libbc635/formats/samples.hpp"

/// A sample a row, in one or more of several columns.
namespace bc635 {
namespace {

struct TableShape {
    char separator = ',';
    std::vector<SampleHeading> headings;
    bool is_numbered = true;          ///< Its rows start with a number, so one that does not is a total or a note.
    bool has_second_heading = false;  ///< Of units, or a rule.
};

bool is_rule(std::string_view line) {
    return line.find_first_not_of("-=+|:,;\" \t") == std::string_view::npos;
}

/// Without a remark after the last, where its words would pass for cells.
void split_sample_row(std::string_view line, char separator, Cells& cells) {
    split_cells(line, separator, cells);
    if (separator == ' ') {
        cells.erase(std::find_if(cells.begin() + 1, cells.end(),
                                 [](std::string_view cell) {
                                     return !starts_with_number(cell) && is_remark(cell) && !is_failed_formula(cell);
                                 }),
                    cells.end());
    }
}

/// None if its quotes do not pair up, which shows that this is not the separator.
Cells cells_if_any(std::string_view line, char separator) {
    Cells cells;
    try {
        split_sample_row(line, separator, cells);
    } catch (const Error&) {
        return {};
    }
    return cells;
}

bool heads_row(const TableShape& shape, std::string_view heading, std::string_view row, const Cells& cells) {
    const std::size_t size = shape.headings.size();
    if (size == 0 || cells.size() < size || (cells.size() > size && !bare_cell(cells[size]).empty())) {
        return false;
    }
    // A title may have a space or a comma, above "6 us" or "6,25".
    const bool may_be_title =
        is_blank(shape.separator) || (shape.separator == ',' && has_text(heading, ", ") && !has_text(row, ", ") &&
                                      shape.headings[0].role != SampleHeading::Role::kIndex);
    if (may_be_title && is_lone_sample(row)) {
        return false;
    }
    for (std::size_t i = 0; i < size; ++i) {
        if (is_lone_sample(cells[i]) &&
            (shape.is_numbered || shape.headings[i].role == SampleHeading::Role::kLatency)) {
            return true;
        }
    }
    return false;
}

/// Whether it has "lat", "lay" or "jit" in any case. Every line of a log is tried, so this takes one pass.
bool may_name_latency(std::string_view line) {
    std::uint32_t last = 0;
    return std::ranges::any_of(line, [&last](char c) {
        const auto letters = [](const char* three) { return std::uint32_t(three[0] << 16 | three[1] << 8 | three[2]); };
        last = (last << 8 | static_cast<unsigned char>(c) | 0x20) & 0xffffff;
        return last == letters("lat") || last == letters("lay") || last == letters("jit");
    });
}

/// Takes the units from a second row of headings, such as "s,us,C". False if it is none.
bool take_unit_row(TableShape& shape, std::string_view row) {
    const Cells cells = cells_if_any(row, shape.separator);
    bool has_unit = false;
    for (std::size_t i = 0;
         i < std::min(cells.size(), shape.headings.size()) && std::ranges::none_of(cells, starts_sample); ++i) {
        const std::optional<std::int64_t> unit_ns = unit_of_heading(cells[i]);
        has_unit = has_unit || unit_ns;
        shape.headings[i].unit_ns = unit_ns ? unit_ns : shape.headings[i].unit_ns;
    }
    return has_unit && std::ranges::all_of(
                           cells, [](std::string_view cell) { return cell.size() <= 14 && !may_name_latency(cell); });
}

/// `row` is the line below the heading, and `later` gives the one below that.
std::optional<TableShape> shape_under(std::string_view heading, std::string_view row, const auto& later) {
    constexpr std::size_t kLongestHeadings = 256U << 10;
    if (heading.size() > kLongestHeadings || starts_sample(heading) ||
        (is_prompt(heading) && !heading.starts_with('#'))) {
        return std::nullopt;
    }
    for (const char separator : kCellSeparators) {
        if (!has_text(heading, {&separator, 1}) || (separator == ' ' && !starts_sample(row) && !is_rule(row)) ||
            cells_if_any(heading, separator).empty()) {
            continue;
        }
        TableShape shape{separator, sample_headings(heading, separator)};
        shape.has_second_heading = !starts_sample(row) && (is_rule(row) || take_unit_row(shape, row));
        const std::string first = shape.has_second_heading ? later() : std::string(row);
        shape.is_numbered = starts_sample(first);
        if ((shape.is_numbered || separator != ' ') &&
            heads_row(shape, heading, first, cells_if_any(first, separator))) {
            return shape;
        }
    }
    return std::nullopt;
}

/// A table is found at its headings if its rows may start with a text, or with a time that would pass for a prefix.
std::optional<TableShape> shape_at_headings(const Lines& lines) {
    const std::string_view line = lines.text();
    const bool starts_with_time =
        line.size() > 4 && has_text("tTdD", line.substr(0, 1)) && has_text("time date", lower_case(line.substr(0, 4)));
    if (!starts_with_time && !may_name_latency(line)) {
        return std::nullopt;
    }
    const Lines below = lines.next();
    return shape_under(line, below.text(), [&] { return std::string(below.next().text()); });
}

std::optional<TableShape> shape_of_bare_table(std::string_view row, char decimal_mark) {
    for (const char separator : kCellSeparators) {
        const Cells cells = cells_if_any(row, separator);
        if (separator != decimal_mark && std::ranges::count_if(cells, starts_sample) >= 2 &&
            (separator == ',' || !is_lone_sample(row))) {
            return TableShape{separator, std::vector<SampleHeading>(cells.size(), SampleHeading(""))};
        }
    }
    return std::nullopt;
}

/// How the numbers of a column go from row to row.
struct ColumnTrend {
    bool rises = true;
    bool falls = true;
    bool is_whole = true;
    std::optional<double> last;

    void add(std::string_view cell) {
        const double now = to_number(SampleText(cell).number).value_or(0);
        rises = rises && (!last || now > *last);
        falls = falls && (!last || now < *last);
        is_whole = is_whole && to_integer(bare_cell(cell)) >= 0;
        last = now;
    }
};

std::optional<std::int64_t> unit_of_column(const SampleHeading& heading, std::optional<std::int64_t> given_ns) {
    if (heading.inner_unit_ns && given_ns && heading.inner_unit_ns != given_ns) {
        throw bad_input(
            "the heading {} seems to name another unit than --unit; drop the flag, or end the heading with its unit",
            quote(heading.text));
    }
    return heading.unit_ns ? heading.unit_ns : heading.inner_unit_ns ? heading.inner_unit_ns : given_ns;
}

class SampleTableReader {
public:
    SampleTableReader(TableShape shape, std::string heading, const ReadOptions& options)
        : shape_(std::move(shape)),
          heading_(std::move(heading)),
          style_(shape_.separator == ';' ? ',' : '.', options.decimal_mark),
          is_chosen_(!options.column.empty()) {
        // ROS 2's rttest states no unit.
        const std::vector<SampleHeading>& all = shape_.headings;
        is_rttest_ = all.size() > 3 && all[0].text == "iteration" && all[1].text == "timestamp" &&
                     all[2].text == "latency" &&
                     (all[3].text == "minor_pagefaults" || all[3].text == "missed_deadline");
        for (const std::size_t place : choose_sample_columns(all, shape_.separator, options.column)) {
            const auto unit_ns = is_rttest_ ? 1 : unit_of_column(all[place], options.unit_ns);
            columns_.push_back({place, unit_ns});
        }
        const auto units =
            std::ranges::find_if(all, [](const auto& one) { return one.name == "unit" || one.name == "units"; });
        unit_place_ = units == all.end() ? std::nullopt : std::optional<std::size_t>(units - all.begin());
    }

    Result read(Lines& lines) {
        study_first_rows(lines);
        for (std::size_t before = 0; !lines.done(); before = lines.number(), lines.advance()) {
            if (split_row(lines)) {
                add_row();
            } else if (!is_rule(lines.text()) && ends_samples(lines, heading_, before)) {
                break;
            }
        }
        Result result = imported_result(is_rttest_ ? "rttest" : "");
        for (const Column& column : columns_) {
            Series& series = result.series.emplace_back(column.counter.series());
            series.name = columns_.size() > 1 ? shape_.headings[column.place].name : series.name;
            series.stage = is_rttest_ ? "user" : series.stage;
            if (column.empty_cells > 0) {
                add_warning(result, fmt::format("column {} has {} empty cells, which were left out", column.place + 1,
                                                format_count(column.empty_cells)));
            }
        }
        return result;
    }

private:
    static constexpr std::size_t kRowsThatShowATrend = 1000;

    struct Column {
        std::size_t place;
        std::optional<std::int64_t> unit_ns;
        SampleCounter counter;
        std::uint64_t empty_cells = 0;
    };

    /// False if the line is no row.
    bool split_row(const Lines& lines) {
        const std::string_view line = lines.text();
        if (shape_.is_numbered ? !starts_sample(line) : line.starts_with('#') || is_rule(line)) {
            return false;
        }
        split_sample_row(line, shape_.separator, cells_);
        const std::size_t size = shape_.headings.size();
        if (!shape_.is_numbered && (cells_.size() < size || bare_cell(line) == heading_)) {
            return false;
        }
        // Trailing tabs are not kept, and neither are the empty cells between them.
        if (shape_.separator == '\t' && cells_.size() < size && !lines.is_unfinished()) {
            cells_.resize(size);
        }
        if (cells_.size() < size || (cells_.size() > size && starts_sample(cells_[size]))) {
            throw bad_input(
                "line {}: the row has {} cells where the table has {}; it is cut short, or has unquoted "
                "decimal commas",
                lines.number(), cells_.size(), size);
        }
        return true;
    }

    /// For the decimal mark, and for signs of a histogram.
    void study_first_rows(const Lines& start) {
        std::vector<ColumnTrend> trends(shape_.headings.size());
        std::size_t rows = 0;
        for (Lines lines = start; !lines.done() && !lines.is_far_from(start); lines.advance()) {
            if (!split_row(lines)) {
                if (is_rule(lines.text()) || lines.text().starts_with('#')) {
                    continue;
                }
                break;
            }
            for (std::size_t i = 0; i < shape_.headings.size() && !style_.is_settled(); ++i) {
                style_.learn_mark(bare_cell(cells_[i]));
            }
            for (const Column& column : columns_) {
                style_.learn(SampleText(cells_[column.place]).number);
            }
            for (std::size_t i = 0; i < trends.size() && rows < kRowsThatShowATrend; ++i) {
                trends[i].add(cells_[i]);
            }
            ++rows;
        }
        if (!is_chosen_ && may_be_histogram(trends, rows)) {
            throw bad_input(
                "the rows may be those of a histogram, which needs the columns low, high and count; if "
                "they are samples, give --column {}",
                columns_.front().place + 1);
        }
    }

    bool may_be_histogram(const std::vector<ColumnTrend>& trends, std::size_t rows) const {
        constexpr std::size_t kRowsInOrderByChance = 7;
        const std::size_t first = columns_.front().place;
        const SampleHeading::Role first_role = shape_.headings[0].role;
        if ((first_role == SampleHeading::Role::kCount && !trends[0].rises) ||
            (first == 0 && trends[0].rises && rows > 2)) {
            return true;
        }
        // A table between bars starts with an empty column.
        const std::size_t index = shape_.separator == '|' && shape_.headings[0].text.empty() ? 1 : 0;
        const bool is_numbered =
            index < first && trends[index].rises && shape_.headings[index].role != SampleHeading::Role::kOther;
        if (!(trends[first].rises || trends[first].falls) || rows <= (is_numbered ? kRowsInOrderByChance : 1)) {
            return false;
        }
        for (std::size_t i = is_numbered ? index + 1 : 0; i < trends.size(); ++i) {
            if (trends[i].is_whole && shape_.headings[i].may_head_counts()) {
                return true;
            }
        }
        return false;
    }

    /// A column of units counts where the heading names none.
    std::optional<std::int64_t> unit_in_row(const Column& column) const {
        const std::string_view cell = unit_place_ ? bare_cell(cells_[*unit_place_]) : "";
        const SampleHeading& heading = shape_.headings[column.place];
        const std::optional<std::int64_t> unit_ns = cell.empty() ? std::nullopt : unit_named(cell);
        if (unit_ns && (heading.unit_ns || heading.inner_unit_ns) && unit_ns != column.unit_ns) {
            throw bad_input("the row's unit {} is not that of the heading {}", quote(cell), quote(heading.text));
        }
        return unit_ns ? unit_ns : column.unit_ns;
    }

    void add_row() {
        for (Column& column : columns_) {
            const std::string_view cell = bare_cell(cells_[column.place]);
            SampleText sample(cell);
            // Unlike in a list, a space within a cell can only stand between thousands.
            if (starts_with_number(sample.rest) && !sample.unit_ns) {
                sample.number = cell;
                sample.rest = "";
            }
            const std::optional<std::int64_t> unit_ns = sample.unit_ns ? sample.unit_ns : unit_in_row(column);
            if (cell.empty()) {
                ++column.empty_cells;
            } else if (!starts_sample(cell) || !sample.has_only_remark()) {
                throw bad_input("{} in column {} is not a sample", quote(cell), column.place + 1);
            } else if (!unit_ns) {
                throw bad_input("column {} has no unit; give --unit ns, us, ms or s", column.place + 1);
            } else {
                column.counter.add(style_.duration_ns(sample.number, *unit_ns));
            }
        }
    }

    TableShape shape_;
    std::string heading_;
    NumberStyle style_;
    bool is_chosen_;
    bool is_rttest_ = false;
    std::vector<Column> columns_;
    std::optional<std::size_t> unit_place_;
    Cells cells_;
};

/// Any other is found at its first row.
std::optional<TableShape> shape_at_row(const Lines& lines, std::string_view heading, const ReadOptions& options) {
    const std::string_view row = lines.text();
    auto shape = shape_under(heading, row, [] { return std::string(); });
    if (shape && !(shape->separator == options.decimal_mark && is_lone_sample(row))) {
        return shape;
    }
    return options.column.empty() ? std::nullopt : shape_of_bare_table(row, options.decimal_mark);
}

}  // namespace

bool starts_sample_table(const Lines& lines) {
    return shape_at_headings(lines).has_value();
}

bool starts_latency_table(const Lines& lines) {
    const auto shape = may_name_latency(lines.text()) ? shape_at_headings(lines) : std::nullopt;
    return shape && std::ranges::any_of(shape->headings, [&](const SampleHeading& one) {
               return one.role == SampleHeading::Role::kLatency &&
                      (shape->separator != ' ' ||
                       (one.unit_ns && shape->headings[0].role == SampleHeading::Role::kIndex));
           });
}

Result read_sample_table(Lines& lines, const Surroundings& around) {
    const TableShape shape = shape_at_headings(lines).value();
    if (shape.separator == around.options.decimal_mark && is_lone_sample(lines.next().text())) {
        around.above.add(lines);
        lines.advance();
        return read_sample_list(lines, around);
    }
    SampleTableReader reader(shape, std::string(bare_cell(lines.text())), around.options);
    lines.advance();
    if (shape.has_second_heading) {
        lines.advance();
    }
    return reader.read(lines);
}

std::optional<Result> read_rows_of_samples(Lines& lines, std::string_view heading, const ReadOptions& options) {
    const std::optional<TableShape> shape = shape_at_row(lines, heading, options);
    if (!shape) {
        return std::nullopt;
    }
    const bool may_miscount = lines.speaker() != 0 && shape->headings.back().text.empty();
    Result result = SampleTableReader(*shape, std::string(bare_cell(heading)), options).read(lines);
    if (may_miscount) {
        add_warning(result, "the columns were counted after the time or the name that starts each line");
    }
    return result;
}

}  // namespace bc635
