#include <algorithm>
#include <numeric>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/columns.hpp"
#include "libbc635/formats/numbers.hpp"
#include "libbc635/formats/oslat.hpp"
#include "libbc635/formats/readers.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// The second spelling is that of 0.1.0.
std::optional<std::string_view> after_either(std::string_view line, std::string_view label,
                                             std::string_view old_label) {
    const auto rest = after_label(line, label);
    return rest ? rest : after_label(line, old_label);
}

void check_oslat_width(std::size_t values, std::size_t cores) {
    if (values != cores) {
        throw bad_input("it has {} values for {} cores; it is damaged, wrapped or cut short", values, cores);
    }
}

/// The values of a line that ends in its unit, so that a line which is cut short shows.
std::vector<std::int64_t> oslat_durations(std::string_view text, std::size_t cores, std::int64_t unit_ns) {
    const std::vector<std::string_view> cells = leading_values(text.substr(0, text.find('(')));
    check_oslat_width(cells.size(), cores);
    if (!has_text(text, "(")) {
        throw bad_input("the line lacks its unit; it is damaged or cut short");
    }
    return mapped(cells, [&](std::string_view cell) { return scaled_ns(parse_number(cell, 0, 1e18), unit_ns); });
}

struct OslatTable {
    CountTable rows{1};
    OslatScale scale{.resolution_ns = kMicrosecond};
    std::int64_t first_label_ns = 0;
    std::int64_t common_divisor_ns = 0;
    std::int64_t smallest_step_ns = 0;  ///< Between two rows that have no "..." between them.
    bool after_gap = true;
    bool starts_with_gap = false;
    bool says_old_mhz = false;  ///< 2.7 changed "(Mhz)" to "(MHz)".
    std::size_t first_hole = 0;
    std::vector<std::int64_t> minima;
    std::vector<std::int64_t> maxima;
    std::vector<std::int64_t> durations;
};

void read_oslat_row(const Lines& lines, std::size_t cores, OslatTable& table) {
    std::string_view text = lines.text();
    const std::string_view label = take_word(text);
    const auto cells = after_label(text, " (us):");
    if (!cells || table.scale.open_label_ns != 0) {
        throw bad_input("{} is not a row such as '001 (us): 12 34', before the last one", quote(lines.text()));
    }
    Counts counts;
    read_counts(*cells, counts);
    check_oslat_width(counts.size(), cores);
    const std::int64_t label_ns = scaled_ns(parse_number(label, 0.001, 1e12), kMicrosecond);
    const std::int64_t step_ns = label_ns - table.rows.end_ns();
    table.rows.add_row(label_ns - 1, counts);
    if (!table.after_gap) {
        if (table.smallest_step_ns != 0 && step_ns != table.smallest_step_ns && table.first_hole == 0) {
            table.first_hole = lines.number();
        }
        table.smallest_step_ns = table.smallest_step_ns == 0 ? step_ns : std::min(table.smallest_step_ns, step_ns);
    }
    table.after_gap = false;
    table.first_label_ns = table.first_label_ns == 0 ? label_ns : table.first_label_ns;
    table.common_divisor_ns = std::gcd(table.common_divisor_ns, label_ns);
    table.scale.resolution_ns = has_text(label, ".") ? 1 : table.scale.resolution_ns;
    table.scale.open_label_ns = has_text(*cells, "including") ? label_ns : 0;
}

OslatTable read_oslat_table(Lines& lines, std::size_t cores) {
    OslatTable table;
    for (; !lines.done() && table.durations.empty(); lines.advance()) {
        const std::string_view line = lines.text();
        if (is_digit(line[0]) && table.maxima.empty()) {
            read_oslat_row(lines, cores, table);
        } else if (const auto minima = after_label(line, "Minimum:")) {
            table.minima = oslat_durations(*minima, cores, kMicrosecond);
        } else if (const auto maxima = after_either(line, "Maximum:", "maxlat:")) {
            table.maxima = oslat_durations(*maxima, cores, kMicrosecond);
        } else if (const auto durations = after_either(line, "Duration:", "runtime:")) {
            table.durations = oslat_durations(*durations, cores, kSecond);
        } else if (starts_headed_run(lines) || (!table.maxima.empty() && !line.starts_with("Max-Min:"))) {
            break;
        }
        table.after_gap = table.after_gap || line == "...";
        table.starts_with_gap = table.starts_with_gap || (line == "..." && table.rows.rows() == 0);
        table.says_old_mhz = table.says_old_mhz || has_text(line, "(Mhz)");
    }
    if (table.maxima.empty() || table.rows.rows() == 0) {
        throw bad_input("the table is cut short: it needs its rows and its 'Maximum:' line; give the whole output");
    }
    table.scale.width_ns = table.smallest_step_ns != 0 ? table.smallest_step_ns : table.common_divisor_ns;
    return table;
}

/// Without the version, 2.5 and 2.6 still show by a minimum of 1 beside an empty first row.
bool shows_rounded_rows(OslatTable& table) {
    const std::vector<Bucket>& first = table.rows.columns().front().buckets();
    return table.says_old_mhz && table.first_label_ns == kMicrosecond && !table.minima.empty() && !first.empty() &&
           first.front().high_ns == table.minima.front() + kMicrosecond;
}

/// oslat states no total, but it prints every row or marks the gap. 0.1.0, which has no minimum, marks no last row.
void check_oslat_rows(Result& result, OslatTable& table) {
    if (!table.scale.has_bias && !table.starts_with_gap && table.first_label_ns > table.scale.width_ns) {
        add_warning(result, "the first rows are missing, unless oslat ran with -B");
    }
    if (table.first_hole != 0) {
        add_warning(result, fmt::format("rows are missing near line {}, and oslat states no total", table.first_hole));
    }
    if (table.scale.open_label_ns == 0 && !table.minima.empty()) {
        add_warning(result, "the last row, which holds the overflows, is missing");
    } else {
        table.scale.open_label_ns = table.rows.end_ns();
    }
}

}  // namespace

bool oslat_rounds_rows_up(std::string_view version) {
    return version.starts_with("2.5") || version.starts_with("2.6");
}

void add_oslat_core(Result& result, Series series, const Histogram& labelled, const OslatScale& scale) {
    series.histogram.reserve(labelled.buckets().size());
    const std::int64_t shift_ns = scale.rows_too_high ? scale.resolution_ns : 0;
    for (const Bucket& row : labelled.buckets()) {
        std::int64_t high_ns = std::max(row.high_ns - shift_ns, scale.resolution_ns);
        std::int64_t low_ns = std::clamp<std::int64_t>(row.high_ns - shift_ns - scale.width_ns, 0, high_ns - 1);
        if (scale.has_bias && series.count() == 0 && series.min_ns) {
            const std::int64_t least_ns = *series.min_ns - (scale.rounds_extremes_up ? scale.resolution_ns : 0);
            low_ns = std::clamp<std::int64_t>(least_ns, 0, low_ns);
        }
        if (row.high_ns == scale.open_label_ns) {
            high_ns = std::max(high_ns, series.max_ns.value_or(0) + scale.resolution_ns);
        }
        series.histogram.add({low_ns, high_ns, row.count});
    }
    if (scale.rows_too_high && scale.resolution_ns > 1 && result.series.empty()) {
        add_warning(result, "oslat 2.5 and 2.6 label each row 1us too high; the rows were moved down");
    }
    series.stage = "gap";
    add_series(result, std::move(series), {.resolution_ns = scale.resolution_ns, .rounds_up = true});
}

bool starts_oslat(const Lines& lines) {
    if (!after_either(lines.text(), "Core:", "core_i:")) {
        return false;
    }
    const Lines next = lines.next();
    return next.done() || has_text(next.text(), "Freq") || has_text(next.text(), "mhz") ||
           has_text(next.text(), "(us)");
}

Result read_oslat(Lines& lines, const Surroundings& around) {
    Counts cores;
    read_counts(after_either(lines.text(), "Core:", "core_i:").value_or(""), cores);
    check_column_count(cores.size());
    if (std::ranges::max(cores) > kLargestCpuInFile) {
        throw bad_input("{} is not the number of a CPU", std::ranges::max(cores));
    }
    lines.advance();
    OslatTable table = read_oslat_table(lines, cores.size());
    const auto version = around.above.last_after("oslat V");
    table.scale.rows_too_high = version ? oslat_rounds_rows_up(*version) : shows_rounded_rows(table);
    table.scale.rounds_extremes_up = table.says_old_mhz || table.scale.rows_too_high;
    Result result = imported_result("oslat");
    table.scale.has_bias = around.above.last_after("bias set to").has_value();
    check_oslat_rows(result, table);
    if (!table.durations.empty()) {
        result.duration_ns = std::ranges::max(table.durations);
    }
    for (std::size_t i = 0; i < cores.size(); ++i) {
        Series series{.cpu = static_cast<int>(cores[i]), .max_ns = table.maxima[i]};
        if (!table.minima.empty()) {
            series.min_ns = table.minima[i];
        }
        add_oslat_core(result, std::move(series), std::exchange(table.rows.columns()[i], {}), table.scale);
    }
    return result;
}

}  // namespace bc635
