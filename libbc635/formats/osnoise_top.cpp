#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/rtla.hpp"
#include "libbc635/formats/summary.hpp"

/// The rows of rtla osnoise top and hwnoise: a CPU, its periods, Runtime, Noise, % CPU Aval, Max Noise, Max Single,
/// and counts of causes. Only Max Single is the length of one interruption.
namespace bc635 {
namespace {

constexpr std::size_t kAvailableShareCell = 2;
constexpr std::size_t kMaxSingleCell = 4;

std::optional<SummaryRow> read_osnoise_top_row(Lines& lines) {
    const auto start = start_rtla_top_row(lines.text());
    if (!start || start->rest.starts_with('|')) {
        return std::nullopt;
    }
    const std::vector<std::string_view> cells = leading_values(start->rest);
    if (cells.size() <= kMaxSingleCell + 1 || !has_text(cells[kAvailableShareCell], ".")) {
        throw bad_input("the row ends before its counts of causes; it is damaged, wrapped or cut short");
    }
    SummaryRow row{start->cpu, start->count};
    const std::int64_t max_ns = scaled_ns(parse_integer(cells[kMaxSingleCell], 0, kUnbounded), kMicrosecond);
    row.stages.push_back({{.stage = "gap", .cpu = start->cpu, .max_ns = max_ns}, std::nullopt, kMicrosecond});
    lines.advance();
    return row;
}

}  // namespace

bool starts_osnoise_top(const Lines& lines) {
    auto start = start_rtla_top_row(lines.text());
    return start && to_integer(take_word(start->rest)) && to_integer(take_word(start->rest)) &&
           has_text(take_word(start->rest), ".");
}

Result read_osnoise_top(Lines& lines, const Surroundings& around) {
    Result result =
        imported_result(around.above.last_after("Hardware-related Noise") ? "rtla hwnoise" : "rtla osnoise");
    add_summary_rows(result, read_refreshes(lines, read_osnoise_top_row));
    note_rtla_stop(result, lines);
    return result;
}

}  // namespace bc635
