#include <algorithm>
#include <array>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/rtla.hpp"
#include "libbc635/formats/summary.hpp"

/// Rows such as "2 #20000 | 1 1 1 12 | 4 2 4 21": a CPU, its count, and cur, min, avg and max for each stage.
namespace bc635 {
namespace {

constexpr std::array<const char*, 3> kTimerlatTopStages{"irq", "thread", "user"};

std::optional<RtlaTopRow> timerlat_top_start(std::string_view line) {
    const auto row = start_rtla_top_row(line);
    return row && row->rest.starts_with('|') ? row : std::nullopt;
}

/// `stages` is 0 until a heading or a row shows their number.
std::optional<SummaryRow> read_timerlat_top_row(Lines& lines, std::int64_t unit_ns, std::size_t& stages) {
    const auto start = timerlat_top_start(lines.text());
    if (!start) {
        return std::nullopt;
    }
    const std::vector<std::string_view> groups = split(start->rest.substr(1), '|');
    SummaryRow row{start->cpu, start->count};
    for (const std::string_view group : groups) {
        const std::vector<std::string_view> cells = leading_values(group);
        if (cells.size() != 4 || groups.size() < 2 || groups.size() > kTimerlatTopStages.size() ||
            groups.size() < stages) {
            throw bad_input("the row lacks cur, min, avg or max of a stage; it is damaged, wrapped or cut short");
        }
        Series figures{.stage = kTimerlatTopStages[row.stages.size()], .cpu = start->cpu};
        if (cells[3] != "-") {
            figures.min_ns = scaled_ns(parse_integer(cells[1], 0, kUnbounded), unit_ns);
            figures.mean_ns = scaled_ns(parse_integer(cells[2], 0, kUnbounded), unit_ns);
            figures.max_ns = scaled_ns(parse_integer(cells[3], 0, kUnbounded), unit_ns);
        }
        row.stages.push_back({std::move(figures), start->count, unit_ns});
    }
    if (lines.is_unfinished() && has_text(groups[0], "     ") && groups.back().size() + 2 <= groups[0].size() &&
        groups[0].size() == 40) {
        throw bad_input("the file is cut short in a maximum; copy it again");
    }
    stages = groups.size();
    lines.advance();
    return row;
}

/// "ALL #39998 e0 | 1 1 17 | 2 4 34" shows whether the row with the worst latency was left out.
void check_row_of_all(Result& result, std::string_view line, std::int64_t unit_ns) {
    const std::vector<std::string_view> groups = split(after_label(line, "ALL #").value_or(""), '|');
    for (std::size_t i = 1; i < groups.size() && i <= kTimerlatTopStages.size(); ++i) {
        const std::vector<std::string_view> cells = words(groups[i]);
        const std::int64_t max_ns = scaled_ns(cells.size() < 3 ? 0 : to_integer(cells[2]).value_or(0), unit_ns);
        const char* const stage = kTimerlatTopStages[i - 1];
        const auto holds_it = [&](const Series& one) { return one.stage == stage && one.max_ns >= max_ns; };
        if (max_ns > 0 && std::ranges::none_of(result.series, holds_it)) {
            result.complete = false;
            add_warning(result, fmt::format("rows are missing: no CPU's has the {} maximum of ALL, {}", stage,
                                            format_duration(max_ns)));
        }
    }
}

}  // namespace

bool starts_timerlat_top(const Lines& lines) {
    return timerlat_top_start(lines.text()).has_value();
}

Result read_timerlat_top(Lines& lines, const Surroundings& around) {
    Result result = imported_result("rtla timerlat");
    const std::string_view heading = around.above.last_after("IRQ Timer Latency (").value_or("");
    const std::int64_t unit_ns = rtla_unit(result, heading.substr(0, heading.find(')')), around.options);
    std::size_t stages = has_text(heading, "user") ? kTimerlatTopStages.size() : 0;
    add_summary_rows(result,
                     read_refreshes(lines, [&](Lines& at) { return read_timerlat_top_row(at, unit_ns, stages); }));
    visit_lines_below(lines, [&](std::string_view line) { check_row_of_all(result, line, unit_ns); });
    note_rtla_stop(result, lines);
    return result;
}

}  // namespace bc635
