#include "libbc635/formats/range_table.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/encoding.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kLongestRow = 4096;

/// Without indentation and mail quoting, and with plain spaces for the no-break spaces of a web page.
std::string unquoted(std::string_view line) {
    constexpr std::string_view kNoBreakSpace = "\u00a0";
    std::string text(line.substr(0, kLongestRow));
    for (std::size_t at = text.find(kNoBreakSpace); at != std::string::npos; at = text.find(kNoBreakSpace, at)) {
        text.replace(at, kNoBreakSpace.size(), " ");
    }
    return std::string(trim(text.erase(0, text.find_first_not_of("> \t"))));
}

bool starts_with_number(std::string_view text) {
    text.remove_prefix(text.starts_with('-') ? 1 : 0);
    return !text.empty() && is_digit(text[0]);
}

/// A line that is meant as a row, whole or not.
bool is_row(std::string_view line) {
    return starts_with_number(line) && line.find("<=") != std::string_view::npos;
}

std::uint64_t parse_row_count(std::string_view text) {
    std::string digits(text);
    std::erase(digits, ',');
    const std::int64_t count = to_integer(digits).value_or(-1);
    // A comma is taken only between thousands, since elsewhere it may be a decimal mark.
    if (count < 0 || (digits != text && format_count(count) != text)) {
        throw bad_input("{} is not a count of samples", quote(text));
    }
    return count;
}

/// The edge at the start of the text, without the bar or the remark after it.
std::int64_t parse_high_edge(std::string_view text) {
    const std::vector<std::string_view> pieces = words(text);
    if (pieces.empty()) {
        throw bad_input("the row has no high edge");
    }
    if (pieces[0] == kNoEdge) {
        return kUnbounded;
    }
    const bool unit_stands_apart = pieces.size() > 1 && is_digit(pieces[0].back());
    return parse_duration(unit_stands_apart ? fmt::format("{} {}", pieces[0], pieces[1]) : std::string(pieces[0]));
}

Bucket parse_row(std::string_view line) {
    const std::size_t first = line.find("<=");
    const std::size_t second = first == std::string_view::npos ? first : line.find('<', first + 2);
    if (second == std::string_view::npos) {
        throw bad_input("{} is not a whole row, such as '6us <= 751473 < 7us'", quote(line));
    }
    if (line.find("<=", second) != std::string_view::npos) {
        throw bad_input("{} holds more than one row; give each row a line", quote(line));
    }
    return {parse_duration(trim(line.substr(0, first))), parse_high_edge(line.substr(second + 1)),
            parse_row_count(trim(line.substr(first + 2, second - first - 2)))};
}

/// Whether a line that is no row looks like what is left of one.
bool is_broken_row(std::string_view line) {
    const bool has_both_signs = line.find("<=") != std::string_view::npos && std::ranges::count(line, '<') > 1;
    const bool is_one_edge = starts_with_number(line) && words(line).size() == 1 &&
                             line.find_first_not_of("-.0123456789num") >= line.size() - 1;
    return has_both_signs || is_one_edge || (starts_with_number(line) && line.find('<') != std::string_view::npos);
}

}  // namespace

bool is_range_table(std::string_view text) {
    for (LineReader lines(text); lines.next();) {
        if (lines.line().find("<=") != std::string_view::npos && is_row(unquoted(lines.line()))) {
            return true;
        }
    }
    return false;
}

Result read_range_table(std::string_view text) {
    Result result{.source = "import"};
    Histogram& histogram = result.series.emplace_back().histogram;
    std::int64_t reached_ns = -kUnbounded;
    std::size_t other_lines = 0;
    std::size_t first_other_line = 0;
    for (LineReader lines(text); lines.next();) {
        const std::string line = unquoted(lines.line());
        if (is_row(line) || is_broken_row(line)) {
            try {
                const Bucket bucket = parse_row(line);
                if (bucket.low_ns < reached_ns) {
                    throw bad_input(
                        "the row starts below the end of the one before it; if a second table starts here, give "
                        "each table a file");
                }
                histogram.add(bucket);
                reached_ns = bucket.high_ns;
            } catch (const Error& error) {
                throw in_context(fmt::format("line {}", lines.number()), error);
            }
        } else if (line.starts_with(kSimulatedMark)) {
            result.simulated = true;
        } else if (!line.empty() && other_lines++ == 0) {
            first_other_line = lines.number();
        }
    }
    if (other_lines > 0) {
        result.warnings.push_back(fmt::format("only the table's rows were read; other lines left out: {}, from line {}",
                                              other_lines, first_other_line));
    }
    return result;
}

}  // namespace bc635
