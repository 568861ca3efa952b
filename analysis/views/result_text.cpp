#include "analysis/views/result_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/result_figures.hpp"
#include "analysis/views/rows.hpp"
#include "analysis/views/summary.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

/// The rows that each histogram gets of what is left of the screen. A small screen scrolls, rather than lose the shape.
std::size_t rows_for_each(std::size_t histograms, std::string_view text_above, const TextLayout& layout) {
    constexpr int kLinesAround = 3;
    constexpr int kFewestRows = 24;
    const int left = layout.rows - static_cast<int>(std::ranges::count(text_above, '\n'));
    return std::max(left / static_cast<int>(histograms) - kLinesAround, kFewestRows);
}

}  // namespace

std::string format_histogram_rows(const Histogram& coarse, int columns) {
    std::vector<TableRow> rows;
    for (const Bucket& row : coarse.buckets()) {
        rows.push_back({format_edge(row.low_ns), "<=", std::to_string(row.count), "<", format_edge(row.high_ns)});
    }
    const int room = columns - static_cast<int>(width_of(format_table(rows, "r", 1))) - 3;
    const std::uint64_t largest = std::ranges::max(coarse.buckets(), {}, &Bucket::count).count;
    for (std::size_t i = 0; i < rows.size(); ++i) {
        rows[i].push_back(" " + log_bar(coarse.buckets()[i].count, largest, std::clamp(room, 8, 50)));
    }
    return format_table(rows, "rrrrrl", 1);
}

std::string format_result(const Result& result, const TextLayout& layout) {
    const std::vector<Pool> pools = pool_cpus(result.series);
    std::string text = format_header(result, layout.columns);
    for (const Pool& pool : pools) {
        const std::string subject = pools.size() > 1 ? printable(series_title(pool.all)) + ": " : "";
        for (const std::string& warning : series_warnings(pool.all)) {
            text += fmt::format("warning: {}{}\n", subject, warning);
        }
    }
    text += format_result_figures(result.figures);
    if (std::ranges::all_of(pools, [](const Pool& pool) { return pool.all.count() == 0; })) {
        return text + "\nNo samples.\n";
    }
    text += '\n' + format_summary(pools, knows_missed(result), layout);
    const std::size_t most_rows = rows_for_each(pools.size(), text, layout);
    for (const Pool& pool : pools) {
        if (pool.all.count() > 0) {
            text += fmt::format("\n{}{} (bars are logarithmic)\n", printable(series_title(pool.all)),
                                pool.parts.size() > 1 ? fmt::format(", all {} CPUs", pool.parts.size()) : "");
            text += format_histogram_rows(choose_rows(pool.all.histogram, layout.scale, most_rows), layout.columns);
        }
    }
    return text;
}

}  // namespace bc635
