#include "libbc635/formats/range_table.hpp"

#include <algorithm>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/formats/readers.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kLongestRow = 4096;

/// The edge at the start of the text, without the bar or the remark after it.
std::int64_t parse_high_edge(std::string_view text, std::int64_t low_ns) {
    const std::vector<std::string_view> pieces = words(text);
    if (pieces.empty()) {
        throw bad_input("the row has no high edge");
    }
    if (pieces[0] == kNoEdge) {
        return kUnbounded;
    }
    const bool unit_stands_apart = pieces.size() > 1 && is_digit(pieces[0].back());
    const std::string edge = unit_stands_apart ? fmt::format("{} {}", pieces[0], pieces[1]) : std::string(pieces[0]);
    if ((edge.back() | 0x20) == 'm' && low_ns < 10 * kSecond) {
        throw bad_input("the row is cut short in its edge {}, unless minutes are meant; write ms or s", quote(edge));
    }
    return parse_duration(edge);
}

/// Whether a line has the signs of a row, though perhaps not its numbers.
bool has_row_signs(std::string_view line) {
    const std::size_t first = line.find("<=");
    return first != std::string_view::npos && line.find('<', first + 2) != std::string_view::npos &&
           line.substr(first, 3) != "<==";
}

bool marks_a_gap(std::string_view line) {
    return has_text(line, "snip") || line.find_first_not_of("[]()<> .\u2026") == std::string_view::npos;
}

/// The next row, or where the search for one ended.
Lines find_range_row(Lines lines) {
    // A number alone is a row that was cut only if it comes next. Further down it is part of a mail's signature.
    for (const Lines next = lines; !lines.done() && !lines.is_far_from(next); lines.advance()) {
        const bool is_row = is_range_row(lines.text()) && (lines.is_at(next) || has_text(lines.text(), "<"));
        if (is_row || starts_headed_run(lines) || starts_cyclictest_rows(lines)) {
            break;
        }
    }
    return lines;
}

}  // namespace

bool is_range_row(std::string_view line) {
    line = line.substr(0, kLongestRow);
    if (!starts_with_number(line)) {
        return has_row_signs(line) && std::ranges::any_of(line, is_digit);
    }
    // A row that was cut may be only its first edge.
    return has_text(line, "<") || line.find_first_not_of("-.0123456789num") >= line.size() - 1;
}

Bucket parse_range_row(std::string_view line) {
    line = line.substr(0, kLongestRow);
    const std::size_t first = line.find("<=");
    const std::size_t second = first == std::string_view::npos ? first : line.find('<', first + 2);
    if (second == std::string_view::npos) {
        throw bad_input("{} is not a whole row, such as '6us <= 751473 < 7us'", quote(line));
    }
    if (has_row_signs(line.substr(second))) {
        throw bad_input("{} holds more than one row; give each row a line", quote(line));
    }
    const std::int64_t low_ns = parse_duration(trim(line.substr(0, first)));
    return {low_ns, parse_high_edge(line.substr(second + 1), low_ns),
            parse_grouped_count(trim(line.substr(first + 2, second - first - 2)), "a count of samples")};
}

bool starts_range_table(const Lines& lines) {
    const std::string_view line = lines.text().substr(0, kLongestRow);
    return starts_with_number(line) && has_text(line, "<=") && line.substr(line.find("<="), 3) != "<==";
}

Result read_range_table(Lines& lines, const Surroundings& around) {
    Result result = imported_result("");
    for (const LinesAbove::Line& line : around.above.lines()) {
        if (line.text.starts_with(kSimulatedMark)) {
            result.simulated = true;
        } else if (line.text.starts_with(kIncompleteMark)) {
            result.complete = false;
        } else if (&line == &around.above.lines().back() && has_row_signs(line.text) && is_range_row(line.text)) {
            throw bad_input("line {}: {} is a damaged row", line.number, quote(line.text));
        }
    }
    Histogram& histogram = result.series.emplace_back().histogram;
    std::int64_t reached_ns = -kUnbounded;
    std::size_t left_out = 0;
    std::size_t first_left_out = 0;
    while (!lines.done()) {
        Lines between = lines;
        lines = find_range_row(lines);
        const auto row = is_range_row(lines.text()) ? std::optional(parse_range_row(lines.text())) : std::nullopt;
        // A row that starts below the end of the one before it starts another table.
        const bool continues = row && row->low_ns >= reached_ns;
        for (Lines other = between; !other.done() && !other.is_at(lines); other.advance()) {
            if (continues || marks_a_gap(other.text())) {
                first_left_out = left_out++ == 0 ? other.number() : first_left_out;
            }
        }
        if (!continues) {
            lines = between;
            break;
        }
        histogram.add(*row);
        reached_ns = row->high_ns;
        lines.advance();
    }
    if (left_out > 0) {
        add_warning(result, fmt::format("rows may be missing; other lines left out: {}, from line {}", left_out,
                                        first_left_out));
    }
    return result;
}

}  // namespace bc635
