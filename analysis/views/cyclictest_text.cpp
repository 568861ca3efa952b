#include "analysis/views/cyclictest_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "libbc635/base/lists.hpp"

namespace bc635 {
namespace {

std::string cyclictest_rows(const std::vector<CyclictestColumn>& columns, std::int64_t rows, bool with_sum) {
    std::string text;
    auto next = mapped(columns, [](const CyclictestColumn& column) { return column.rows.begin(); });
    for (std::int64_t row = 0; row < rows; ++row) {
        text += fmt::format("{:06}", row);
        std::uint64_t sum = 0;
        for (std::size_t i = 0; i < next.size(); ++i) {
            const bool has_row = next[i] != columns[i].rows.end() && next[i]->first == row;
            const std::uint64_t count = has_row ? (next[i]++)->second : 0;
            text.append(1, i == 0 ? ' ' : '\t').append(count == 0 ? "000000" : fmt::format("{:06}", count));
            sum += count;
        }
        text += with_sum ? fmt::format("\t{:06}\n", sum) : "\n";
    }
    return text;
}

std::string padded_figures(std::string label, const std::vector<std::uint64_t>& figures, int width = 5) {
    for (const std::uint64_t figure : figures) {
        label += fmt::format(" {:0{}}", figure, width);
    }
    return label;
}

std::uint64_t samples_in_rows(const CyclictestColumn& column) {
    return std::accumulate(column.rows.begin(), column.rows.end(), std::uint64_t{0},
                           [](std::uint64_t sum, const auto& row) { return sum + row.second; });
}

}  // namespace

std::string format_cyclictest_table(const std::vector<CyclictestColumn>& columns, const CyclictestLayout& layout) {
    const bool with_sum = layout.with_sum && columns.size() > 1;
    std::vector<std::uint64_t> totals = mapped(columns, samples_in_rows);
    std::vector<std::uint64_t> maxima = mapped(columns, &CyclictestColumn::maximum);
    std::vector<std::uint64_t> overflows = mapped(columns, &CyclictestColumn::overflows);
    if (with_sum) {
        totals.push_back(std::reduce(totals.begin(), totals.end()));
        maxima.push_back(std::ranges::max(maxima));
        overflows.push_back(std::reduce(overflows.begin(), overflows.end()));
    }
    std::string text = "# Histogram\n" + cyclictest_rows(columns, layout.rows, with_sum);
    text += padded_figures("# Total:", totals, 9);
    text += padded_figures("\n# Min Latencies:", mapped(columns, &CyclictestColumn::minimum));
    text += padded_figures("\n# Avg Latencies:", mapped(columns, &CyclictestColumn::mean));
    text += padded_figures("\n# Max Latencies:", maxima);
    text += padded_figures("\n# Histogram Overflows:", overflows);
    text += "\n# Histogram Overflow at cycle number:\n";
    for (std::size_t i = 0; i < columns.size(); ++i) {
        const std::uint64_t unlisted = columns[i].overflows - columns[i].overflow_cycles.size();
        text += padded_figures(fmt::format("# Thread {}:", i), columns[i].overflow_cycles);
        text += unlisted == 0 ? "\n" : fmt::format(" # {:05} others\n", unlisted);
    }
    if (layout.smis) {
        text += padded_figures("# SMIs:", std::vector<std::uint64_t>(columns.size(), *layout.smis)) + '\n';
    }
    return text + '\n';
}

std::string format_cyclictest_line(const CyclictestThread& thread, const CyclictestColumn& column,
                                   const CyclictestLayout& layout) {
    const int width = layout.nanoseconds ? 8 : 5;
    return fmt::format("T:{:2} ({:5}) P:{:2} I:{} C:{:7} Min:{:7} Act:{:{}} Avg:{:{}} Max:{:8}{}\n", thread.number,
                       thread.id, thread.priority, thread.interval_us, column.count, column.minimum, column.latest,
                       width, column.mean, width, column.maximum,
                       layout.smis ? fmt::format(" SMI:{:8}", *layout.smis) : "");
}

}  // namespace bc635
