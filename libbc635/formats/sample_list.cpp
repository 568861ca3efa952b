#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/cells.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/formats/sample_columns.hpp"
#include "libbc635/formats/samples.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kLongestListHeading = 200;

/// Whether a line ends in what can only be the first sample, as "measuring...412us" does, and not in a title's number.
bool ends_in_sample(std::string_view line, const SampleText& next) {
    const std::size_t last_digit = line.find_last_of("0123456789");
    if (last_digit == std::string_view::npos || line.starts_with('#') || is_prompt(line)) {
        return false;
    }
    std::string_view before = line.substr(0, line.find_last_not_of("0123456789", last_digit) + 1);
    const std::string_view unit = trim(line.substr(last_digit + 1));
    if (next.unit_ns && unit_named(unit) == next.unit_ns) {
        return true;
    }
    if (before.size() > 1 && has_text(".,", before.substr(before.size() - 1)) && is_digit(before.end()[-2])) {
        before = before.substr(0, before.find_last_not_of("0123456789", before.size() - 2) + 1);
    }
    const bool has_no_words = std::ranges::none_of(line, is_letter) && std::ranges::none_of(before, is_digit) &&
                              before.size() + unit.size() <= 2;
    before = trim(before);
    const bool is_label = (before.ends_with(':') || before.ends_with('=')) && before.size() < kLongestListHeading &&
                          SampleHeading(std::string(before)).role == SampleHeading::Role::kLatency;
    const bool is_progress = before.ends_with("..") || before.ends_with("\u2026") || before.ends_with("^C");
    return has_no_words || ((unit.empty() || unit_named(unit)) && (is_label || is_progress));
}

bool heads_several_columns(std::string_view line) {
    if (line.size() > kLongestListHeading || has_text(line, "\"") || is_prompt(line)) {
        return false;
    }
    return std::ranges::any_of(std::string_view(",;\t|"), [&](char separator) {
        const std::vector<SampleHeading> headings = sample_headings(line, separator);
        return !headings.empty() && ((separator == ',' && !has_text(line, " ")) ||
                                     (headings[0].role == SampleHeading::Role::kIndex && !headings[0].text.empty()));
    });
}

/// The line just above the samples, which is empty if there is none.
LinesAbove::Line line_above_samples(const LinesAbove& above, const Lines& first) {
    const auto line = std::find_if(above.lines().rbegin(), above.lines().rend(), [&](const LinesAbove::Line& one) {
        return !bare_cell(one.text).empty() && (one.speaker == 0 || one.speaker == first.speaker());
    });
    return line == above.lines().rend() ? LinesAbove::Line{} : *line;
}

/// Throws Error if the line may hold a sample, or shows that there is more than one column.
std::string list_heading(const LinesAbove::Line& line, const Lines& first, char decimal_mark) {
    const std::string_view heading = bare_cell(line.text);
    if (is_missing_value(heading)) {
        throw bad_input("line {}: {} is not a sample", line.number, quote(heading));
    }
    if (ends_in_sample(heading, SampleText(first.text()))) {
        throw bad_input("line {}: {} ends in what may be a sample; give that a line of its own, or put '# ' first",
                        line.number, quote(heading));
    }
    if (decimal_mark == 0 && heads_several_columns(line.text)) {
        throw bad_input("line {}: {} heads several columns, but the row below it has other cells", line.number,
                        quote(heading));
    }
    return std::string(heading);
}

/// A command, or a title such as "run of 60 s", only looks as if it gave the samples' unit.
std::optional<std::int64_t> unit_above_samples(std::string_view heading) {
    if (heading.size() > kLongestListHeading || (is_prompt(heading) && !heading.starts_with('#'))) {
        return std::nullopt;
    }
    return std::ranges::any_of(words(heading), starts_with_number) ? std::nullopt : unit_of_heading(heading);
}

/// Whether lines such as "1,23" and "2,19" may be a running number or a time, and a sample. A program writes decimals
/// to a fixed length, or else without their last zeros; and it starts no whole number with a zero.
bool may_be_two_columns(Lines lines) {
    constexpr int kLinesTried = 1000;
    std::array<double, 2> before{-1, -1};
    std::array<bool, 2> rises{true, true};
    std::size_t length = 0;
    bool length_varies = false;
    bool has_last_zero = false;
    int tried = 0;
    for (const Lines start = lines; tried < kLinesTried && starts_sample(lines.text()) && !lines.is_far_from(start);
         lines.advance(), ++tried) {
        const std::string_view number = SampleText(lines.text()).number;
        const std::size_t comma = number.find(',');
        const std::string_view second = comma == std::string_view::npos ? "" : number.substr(comma + 1);
        const std::array values{to_number(number.substr(0, comma)), to_number(second)};
        if (!values[0] || !values[1] || lines.text().starts_with('"') ||
            (second.size() > 1 && second[0] == '0' && is_digit(second[1]))) {
            return false;
        }
        for (std::size_t i = 0; i < values.size(); ++i) {
            rises[i] = rises[i] && *values[i] > std::exchange(before[i], *values[i]);
        }
        length_varies = length_varies || (tried > 0 && second.size() != length);
        length = second.size();
        has_last_zero = has_last_zero || second.ends_with('0');
    }
    return (tried > 1 && rises[0]) || (tried > 3 && rises[1]) || (length_varies && has_last_zero);
}

/// From the first samples, since the rest of a long list is not held in memory.
NumberStyle style_of_list(const Lines& start, std::string_view heading, char given_mark) {
    NumberStyle style('.', given_mark);
    for (Lines lines = start; !lines.done() && !style.is_settled() && !lines.is_far_from(start); lines.advance()) {
        if (starts_sample(lines.text())) {
            style.learn(SampleText(lines.text()).number);
        } else if (bare_cell(lines.text()) == heading || is_prompt(lines.text())) {
            break;
        }
    }
    return style;
}

std::int64_t listed_sample_ns(const SampleText& sample, const NumberStyle& style, std::optional<std::int64_t> unit_ns) {
    if (!sample.unit_ns && !unit_ns) {
        style.fraction(sample.number);
        throw bad_input("the sample {} has no unit; give --unit ns, us, ms or s", quote(sample.number));
    }
    return style.duration_ns(sample.number, sample.unit_ns ? *sample.unit_ns : *unit_ns);
}

}  // namespace

bool starts_sample_list(const Lines& lines) {
    return starts_sample(lines.text());
}

Result read_sample_list(Lines& lines, const Surroundings& around) {
    const ReadOptions& options = around.options;
    const LinesAbove::Line above = line_above_samples(around.above, lines);
    if (std::optional<Result> table = read_rows_of_samples(lines, above.text, options)) {
        return std::move(*table);
    }
    const std::string heading = list_heading(above, lines, options.decimal_mark);
    const std::optional<std::int64_t> heading_unit_ns = unit_above_samples(heading);
    const std::optional<std::int64_t> unit_ns = options.unit_ns ? options.unit_ns : heading_unit_ns;
    Result result = imported_result("");
    if (!options.column.empty() && options.column != "1" &&
        !has_text(lower_case(heading), lower_case(options.column))) {
        add_warning(result, "--column was not used, since this list has only one column");
    }
    if (heading_unit_ns && heading_unit_ns != unit_ns) {
        add_warning(result, fmt::format("--unit was used, though the heading {} names another unit", quote(heading)));
    }
    const bool heads_one_column = heading_unit_ns && !has_text(heading, ",");
    if (options.decimal_mark == 0 && !heads_one_column && may_be_two_columns(lines)) {
        throw bad_input(
            "the ',' in {} may be a decimal mark or part two columns; give --decimal comma or point, or --column N",
            quote(lines.text()));
    }
    const NumberStyle style = style_of_list(lines, heading, options.decimal_mark);
    SampleCounter counter;
    for (std::size_t before = 0; !lines.done(); before = lines.number(), lines.advance()) {
        if (!starts_sample(lines.text())) {
            if (ends_samples(lines, heading, before)) {
                break;
            }
            continue;
        }
        const SampleText sample(lines.text());
        if (!sample.rest.empty() && starts_any_run(lines)) {
            break;
        }
        if (!sample.has_only_remark()) {
            throw bad_input(
                "{} is in no known format; a list has one sample a line and remarks after a #, and of several "
                "columns --column N chooses one",
                quote(lines.text()));
        }
        counter.add(listed_sample_ns(sample, style, unit_ns));
    }
    result.series.push_back(counter.series());
    return result;
}

}  // namespace bc635
