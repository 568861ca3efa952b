#include "analysis/views/result_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <set>

#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/result_figures.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635 {
namespace {

struct SummaryColumn {
    std::string heading;
    const Series* series;
};

std::string part_name(const Pool& pool, std::size_t index) {
    return part_title(*pool.parts[index], index);
}

std::string all_parts_name(const Pool& pool) {
    std::set<std::optional<int>> cpus;
    std::ranges::transform(pool.parts, std::inserter(cpus, cpus.end()), &Series::cpu);
    const bool threads_are_not_cpus = pool.parts.front()->thread && cpus.size() < pool.parts.size();
    return threads_are_not_cpus ? "all threads and CPUs" : fmt::format("all {} CPUs", pool.parts.size());
}

std::string pool_heading(const Pool& pool, bool is_only_pool) {
    if (!is_only_pool) {
        return printable(series_title(pool.all));
    }
    return pool.parts.size() > 1 ? all_parts_name(pool) : pool.all.cpu || pool.all.thread ? part_name(pool, 0) : "";
}

std::string thread_period(const Series& series) {
    return series.thread ? format_duration(series.thread->period_ns) : "-";
}

std::string thread_priority(const Series& series) {
    return series.thread ? fmt::format("{} {}", printable(series.thread->policy), series.thread->priority) : "-";
}

std::string figure_table(const std::vector<SummaryColumn>& columns, bool missed_is_known) {
    std::vector<TableRow> rows;
    const auto add_row = [&](const std::string& name, const std::function<std::string(const Series&)>& cell) {
        TableRow& row = rows.emplace_back(1, name);
        for (const SummaryColumn& column : columns) {
            row.push_back(cell(*column.series));
        }
    };
    const auto any = [&](const std::function<bool(const Series&)>& holds) {
        return std::ranges::any_of(columns, [&](const SummaryColumn& column) { return holds(*column.series); });
    };
    if (columns.size() > 1 || !columns.front().heading.empty()) {
        TableRow& headings = rows.emplace_back(1);
        for (const SummaryColumn& column : columns) {
            headings.push_back(column.heading);
        }
    }
    add_row("count", format_samples);
    add_row("missed", [&](const Series& series) { return format_missed(series, missed_is_known); });
    for (const auto& rare : {std::pair("  unarmed", &Series::unarmed), std::pair("  overruns", &Series::overruns),
                             std::pair("early", &Series::early), std::pair("spurious", &Series::spurious)}) {
        if (any([&](const Series& series) { return series.*rare.second > 0; })) {
            add_row(rare.first, [&](const Series& series) { return format_count(series.*rare.second); });
        }
    }
    add_row("minimum", [](const Series& series) { return format_interval(minimum_of(series)); });
    add_row("mean", [](const Series& series) { return format_average(series.mean_ns); });
    add_row("deviation", [](const Series& series) { return format_average(series.stddev_ns); });
    for (const NamedQuantile& named : kReportedQuantiles) {
        add_row(std::string(named.name),
                [&](const Series& series) { return format_interval(series.percentile_with_missed(named.quantile)); });
    }
    add_row("maximum", [](const Series& series) { return format_interval(maximum_of(series)); });
    if (any([](const Series& series) { return latest_of(series) != maximum_of(series); })) {
        add_row("latest missed", [](const Series& series) { return format_interval(latest_of(series)); });
    }
    if (any([](const Series& series) { return series.thread.has_value(); })) {
        add_row("period", thread_period);
        add_row("priority", thread_priority);
    }
    return format_table(rows, "lr");
}

/// Where and when the maximum was, if either is known.
std::string worst_line(const Pool& pool, bool is_only_pool) {
    const Series& worst = pool.worst();
    if (!worst.has_samples() || (!worst.cpu && !worst.max_at_unix_ns)) {
        return "";
    }
    return fmt::format("worst{}: {}{}{}\n", is_only_pool ? "" : " " + printable(series_title(worst)),
                       format_interval(maximum_of(worst)), on_cpu(worst.cpu),
                       worst.max_at_unix_ns ? " at " + format_precise_time(*worst.max_at_unix_ns) : "");
}

std::string cpu_table(const Pool& pool, bool is_only_pool, bool every_cpu, bool missed_is_known) {
    constexpr std::size_t kMostListed = 8;
    constexpr std::array kListedQuantiles{kReportedQuantiles[0], kReportedQuantiles[2], kReportedQuantiles[3]};
    std::vector<std::size_t> order(pool.parts.size());
    std::iota(order.begin(), order.end(), 0);
    std::string footer;
    if (!every_cpu && order.size() > kMostListed) {
        std::ranges::stable_sort(order, std::greater{}, [&](std::size_t index) {
            return maximum_of(*pool.parts[index]).value_or(Interval{}).high_ns;
        });
        footer = fmt::format("These are the worst {} of {} {}; --every-cpu lists all.\n", kMostListed, order.size(),
                             pool.parts.front()->thread ? "threads" : "CPUs");
        order.resize(kMostListed);
    }
    std::vector<TableRow> rows{{is_only_pool ? "" : printable(series_title(pool.all)), "count", "missed"}};
    for (const NamedQuantile& named : kListedQuantiles) {
        rows.back().emplace_back(named.name);
    }
    rows.back().emplace_back("maximum");
    const bool has_threads = pool.parts.front()->thread.has_value();
    if (has_threads) {
        rows.back().insert(rows.back().end(), {"period", "priority"});
    }
    for (const std::size_t index : order) {
        const Series& part = *pool.parts[index];
        rows.push_back({part_name(pool, index), format_samples(part), format_missed(part, missed_is_known)});
        for (const NamedQuantile& named : kListedQuantiles) {
            rows.back().push_back(format_interval(part.percentile_with_missed(named.quantile)));
        }
        rows.back().push_back(format_interval(maximum_of(part)));
        if (has_threads) {
            rows.back().insert(rows.back().end(), {thread_period(part), thread_priority(part)});
        }
    }
    return format_table(rows, "lr", 2) + footer;
}

/// The only pool with a column for each of its CPUs, or nothing if they do not fit.
std::string table_with_cpu_columns(const std::vector<Pool>& pools, std::size_t width, bool missed_is_known) {
    constexpr std::size_t kMostCpuColumns = 4;
    const Pool& pool = pools.front();
    if (pools.size() > 1 || pool.parts.size() == 1 || pool.parts.size() > kMostCpuColumns) {
        return "";
    }
    std::vector<SummaryColumn> columns{{pool_heading(pool, true), &pool.all}};
    for (std::size_t index = 0; index < pool.parts.size(); ++index) {
        columns.push_back({part_name(pool, index), pool.parts[index]});
    }
    const std::string table = figure_table(columns, missed_is_known);
    return width_of(table) <= width ? table : "";
}

std::string tables_of_pools(const std::vector<Pool>& pools, bool missed_is_known) {
    constexpr std::size_t kMostPoolColumns = 4;
    std::vector<std::string> tables;
    std::vector<SummaryColumn> columns;
    for (const Pool& pool : pools) {
        columns.push_back({pool_heading(pool, pools.size() == 1), &pool.all});
        if (columns.size() == kMostPoolColumns || &pool == &pools.back()) {
            tables.push_back(figure_table(columns, missed_is_known));
            columns.clear();
        }
    }
    return join(tables, "\n");
}

/// The figures of each pool, side by side. A few CPUs get a column each, and many get a table of their own.
std::string format_summary(const std::vector<Pool>& pools, bool missed_is_known, const TextLayout& layout) {
    std::string text = table_with_cpu_columns(pools, layout.columns, missed_is_known);
    const bool cpus_have_columns = !text.empty();
    if (!cpus_have_columns) {
        text = tables_of_pools(pools, missed_is_known);
    }
    for (const Pool& pool : pools) {
        text += worst_line(pool, pools.size() == 1);
    }
    for (const Pool& pool : pools) {
        if (!cpus_have_columns && pool.parts.size() > 1) {
            text += '\n' + cpu_table(pool, pools.size() == 1, layout.every_cpu, missed_is_known);
        }
    }
    return text;
}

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
        for (const std::string& warning : series_warnings(pool.all, result)) {
            text += fmt::format("warning: {}{}\n", subject, warning);
        }
    }
    text += format_result_figures(result.figures);
    if (std::ranges::none_of(pools, [](const Pool& pool) { return pool.all.has_samples(); })) {
        return text + "\nNo samples.\n";
    }
    text += '\n' + format_summary(pools, knows_missed(result), layout);
    const std::size_t most_rows = rows_for_each(pools.size(), text, layout);
    for (const Pool& pool : pools) {
        const std::string title =
            printable(series_title(pool.all)) + (pool.parts.size() > 1 ? ", " + all_parts_name(pool) : "");
        if (pool.all.count() > 0) {
            text += fmt::format("\n{} (bars are logarithmic)\n", title);
            text += format_histogram_rows(choose_rows(pool.all.histogram, layout.scale, most_rows), layout.columns);
        } else if (pool.all.has_samples()) {
            text += fmt::format("\n{}{}\n", title, kNoRowsMark);
        }
    }
    return text;
}

}  // namespace bc635
