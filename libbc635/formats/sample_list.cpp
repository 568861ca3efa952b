#include <algorithm>
#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/bucket_layout.hpp"

namespace bc635 {
namespace {

/// Without the quotes and the empty cells that a spreadsheet puts around a value.
std::string_view bare_cell(std::string_view line) {
    const auto is_padding = [](char c) { return c == '"' || c == ',' || c == ';' || is_blank(c); };
    line.remove_prefix(line.starts_with('"') ? 1 : 0);
    while (!line.empty() && is_padding(line.back())) {
        line.remove_suffix(1);
    }
    return line;
}

bool is_sample_line(std::string_view line) {
    line = bare_cell(line);
    return starts_with_number(line) ||
           ((line.starts_with('.') || line.starts_with(',')) && starts_with_number(line.substr(1)));
}

std::string_view number_at_start(std::string_view text) {
    const auto in_number = [](char c) {
        return is_digit(c) || (c >= '+' && c <= '.') || c == 'e' || c == 'E' || c == '\'';
    };
    return bare_cell({text.begin(), std::ranges::find_if_not(text, in_number)});
}

bool is_prompt(std::string_view line) {
    return line.ends_with('$') || line.ends_with('#') || line.ends_with('>') || line.ends_with('%') ||
           has_text(line, "$ ") || has_text(line, "# ") || line.starts_with("```") || line.starts_with("PS ");
}

/// What a script or a spreadsheet writes where it has no number.
bool is_missing_value(std::string_view cell) {
    const std::string lower = lower_case(cell.substr(0, 8));
    return lower == "nan" || lower == "inf" || lower == "n/a" || lower == "null" || is_failed_formula(cell);
}

/// Whether these lines are prose below the list, as in a mail: no sample follows, and none is missing.
bool is_text_below(Lines lines) {
    while (!lines.done() && !is_sample_line(lines.text()) && !is_missing_value(bare_cell(lines.text()))) {
        lines.advance();
    }
    return lines.done();
}

/// Keeps a counter for every bucket, since samples come in no order.
class SampleCounter {
public:
    void add(std::int64_t ns) {
        ++counts_[bucket_layout::index_of(ns)];
        min_ns_ = std::min(min_ns_, ns);
        max_ns_ = std::max(max_ns_, ns);
        const double gap = static_cast<double>(ns) - mean_ns_;
        mean_ns_ += gap / static_cast<double>(++count_);
        squares_ += gap * (static_cast<double>(ns) - mean_ns_);
    }

    std::uint64_t count() const { return count_; }

    Series series() const {
        Series series{.early = counts_[0], .min_ns = min_ns_, .max_ns = max_ns_, .mean_ns = mean_ns_};
        series.stddev_ns = std::sqrt(std::max(squares_, 0.0) / static_cast<double>(count_));
        for (std::size_t index = 0; index < counts_.size(); ++index) {
            if (counts_[index] > 0) {
                series.histogram.add(bucket_layout::bucket_at(index, counts_[index], min_ns_));
            }
        }
        return series;
    }

private:
    std::vector<std::uint64_t> counts_ = std::vector<std::uint64_t>(bucket_layout::kSize);
    std::uint64_t count_ = 0;
    std::int64_t min_ns_ = kUnbounded;
    std::int64_t max_ns_ = -kUnbounded;
    double mean_ns_ = 0;
    double squares_ = 0;
};

std::int64_t parse_sample(std::string_view line, const NumberStyle& style, std::optional<std::int64_t> unit_ns) {
    const std::string_view cell = bare_cell(line);
    const std::string_view number = number_at_start(cell);
    if (std::string_view rest = trim(cell.substr(number.size())); !rest.empty()) {
        std::string_view after_word = rest;
        const std::string_view word = take_word(after_word);
        if (const auto own_ns = unit_named(word.starts_with('(') ? word.substr(1, word.size() - 2) : word)) {
            unit_ns = own_ns;
            rest = trim(after_word);
        }
        if (!rest.empty() && !is_remark(trim(rest.substr(rest.starts_with('"') ? 1 : 0)))) {
            throw bad_input("{} is in no known format; a list has one sample a line, and remarks after a #",
                            quote(line));
        }
    }
    if (!unit_ns) {
        style.fraction(number);
        throw bad_input("the sample {} has no unit; give --unit ns, us, ms or s", quote(number));
    }
    return style.duration_ns(number, *unit_ns);
}

/// The line just above the samples. Throws Error if it shows that there is more than one column.
std::string_view sample_heading(Lines above) {
    while (!above.done() && (!above.next().done() || bare_cell(above.text()).empty())) {
        above.advance();
    }
    const std::string_view heading = bare_cell(above.text());
    if (is_missing_value(heading)) {
        throw bad_input("line {}: {} is not a sample", above.number(), quote(heading));
    }
    if (has_text(heading, ",") && !has_text(heading, " ") && !above.text().starts_with('"')) {
        throw bad_input("line {}: {} heads several columns; keep only the samples, as with cut -d, -f2", above.number(),
                        quote(heading));
    }
    return heading;
}

/// A command, or a title such as "run of 60 s", only looks as if it gave the samples' unit.
std::optional<std::int64_t> unit_above_samples(std::string_view heading) {
    constexpr std::size_t kLongestHeading = 200;
    if (heading.size() > kLongestHeading || (is_prompt(heading) && !heading.starts_with('#'))) {
        return std::nullopt;
    }
    return std::ranges::any_of(words(heading), starts_with_number) ? std::nullopt : unit_of_heading(heading);
}

/// Lines such as "1,23" and "2,19" may be a running number and a sample.
bool may_be_two_columns(Lines lines) {
    constexpr int kLinesTried = 100;
    std::int64_t before = -1;
    int tried = 0;
    for (; tried < kLinesTried && is_sample_line(lines.text()); lines.advance(), ++tried) {
        const std::size_t comma = lines.text().find(',');
        const std::int64_t first = to_integer(lines.text().substr(0, comma)).value_or(-1);
        if (comma == std::string_view::npos || first <= before) {
            return false;
        }
        before = first;
    }
    return tried > 2;
}

}  // namespace

bool starts_sample_list(const Lines& lines) {
    return is_sample_line(lines.text());
}

Result read_sample_list(Lines& lines, const Surroundings& around) {
    const std::string_view heading = sample_heading(around.above);
    const std::optional<std::int64_t> heading_unit_ns = unit_above_samples(heading);
    const std::optional<std::int64_t> unit_ns = around.unit_ns ? around.unit_ns : heading_unit_ns;
    Result result = imported_result("");
    if (heading_unit_ns && heading_unit_ns != unit_ns) {
        add_warning(result, fmt::format("--unit was used, though the heading {} names another unit", quote(heading)));
    }
    if (may_be_two_columns(lines)) {
        add_warning(result, "commas were read as decimal marks; if they part two columns, keep only the samples");
    }
    NumberStyle style('.');
    for (Lines ahead = lines; !ahead.done() && !style.is_settled(); ahead.advance()) {
        if (is_sample_line(ahead.text())) {
            style.learn(number_at_start(bare_cell(ahead.text())));
        } else if (bare_cell(ahead.text()) == heading || is_prompt(ahead.text())) {
            break;
        }
    }
    SampleCounter counter;
    for (std::size_t before = 0; !lines.done(); before = lines.number(), lines.advance()) {
        const std::string_view line = lines.text();
        const bool follows_blank_line = lines.number() > before + 1;
        if (is_sample_line(line)) {
            counter.add(parse_sample(line, style, unit_ns));
        } else if (bare_cell(line).empty()) {
            continue;
        } else if (bare_cell(line) == heading || (!line.starts_with('#') && is_prompt(line))) {
            break;
        } else if (!line.starts_with('#') || is_failed_formula(line)) {
            if (follows_blank_line && is_text_below(lines)) {
                break;
            }
            throw bad_input("{} is not a sample; remove it, or put '# ' before it", quote(line));
        }
    }
    result.series.push_back(counter.series());
    return result;
}

}  // namespace bc635
