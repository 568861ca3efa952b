#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "analysis/report/markup.hpp"
#include "analysis/report/time_map.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635::plots {
namespace {

std::string cpu_name(std::optional<int> cpu) {
    return cpu ? fmt::format("CPU {}", *cpu) : "any CPU";
}

std::int64_t worst_ns(const Series& series) {
    const Interval maximum = maximum_of(series).value_or(Interval{});
    return maximum.high_ns == kUnbounded ? maximum.low_ns : maximum.high_ns;
}

void note_figures(Stripe& stripe, const TimeColumn& column) {
    stripe.notes.emplace_back("samples", format_count(column.all.count()));
    if (column.all.missed > 0) {
        stripe.notes.emplace_back("missed alarms", format_count(column.all.missed));
    }
    if (column.all.count() > 0) {
        const Series& worst = *std::ranges::max_element(
            column.cpus, {}, [](const Series& series) { return std::pair(series.count() > 0, worst_ns(series)); });
        stripe.notes.emplace_back("maximum",
                                  fmt::format("{} on {}{}", interval_text(maximum_of(worst)), cpu_name(worst.cpu),
                                              worst.max_at_unix_ns ? ", " + format_time(*worst.max_at_unix_ns) : ""));
    }
}

/// An empty lane must not pass for a quiet time.
std::string left_out_of(const HistorySpan& span) {
    constexpr std::size_t kMostEvents = 256;
    constexpr std::size_t kMostRecords = 10'000;
    return span.result.events.size() >= kMostEvents || std::max(span.incidents.size(), span.gaps.size()) >= kMostRecords
               ? " Only the latest 256 events and 10,000 incidents and gaps are marked; a shorter span shows the "
                 "others."
               : "";
}

Plot heat_plot(const Past& past, const std::vector<TimeColumn>& columns) {
    const HistorySpan& span = *past.span;
    Extent extent;
    std::uint64_t most_samples = 10;
    for (const TimeColumn& column : columns) {
        most_samples = std::max(most_samples, column.all.count());
        for (const Bucket& bucket : column.all.histogram.buckets()) {
            extent.include({bucket.low_ns, bucket.high_ns});
        }
    }
    Plot plot{.id = "heat",
              .title = "Latency over time",
              .caption = fmt::format("A column is {}, and the line is its maximum. Grey was not measured.{}",
                                     duration_text(span.column_ns), left_out_of(span)),
              .across = clock_axis(span.from_ns, span.to_ns),
              .up = latency_axis(extent, true, 9),
              .top = TimeMap::kKeyHeight + TimeMap::kLanesHeight,
              .frame_height = 260};
    // Shares, so that a column that was measured in part looks like its neighbours.
    const double decades = std::ceil(std::log10(most_samples));
    TimeMap map(plot, span);
    std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> rows;
    StepPath maximum;
    for (const TimeColumn& column : columns) {
        map.add_column(column);
        note_figures(plot.stripes.back(), column);
        for (const auto& [low_ns, high_ns, count] : column.all.histogram.buckets()) {
            const auto [row, is_new] = rows.try_emplace({low_ns, high_ns});
            if (is_new) {
                // What is early lies on the axis' low end, and needs a height.
                row->second = map.add_row(std::min(plot.y(high_ns), plot.bottom() - 2), plot.y(low_ns),
                                          interval_text(Interval{low_ns, high_ns}));
            }
            const double share = static_cast<double>(count) / static_cast<double>(column.all.count());
            map.add_cell(row->second, 1 + std::log10(share) / decades, format_count(count));
        }
        if (column.all.count() > 0) {
            maximum.add(map.x(column.from_ns), map.x(column.to_ns), plot.y(worst_ns(column.all)));
        }
    }
    map.draw_cells("share of the column's samples",
                   "1 in " + format_count(std::llround(std::pow(10, std::min(decades, 18.0)))), "all");
    plot.marks += svg_path("maximum", maximum.data());
    map.draw_lanes();
    return plot;
}

Plot cpus_plot(const Past& past, const std::vector<TimeColumn>& columns) {
    const auto count = static_cast<double>(past.cpus.size());
    const double row_height = std::clamp(std::floor(384 / count), 1.0, 18.0);
    Plot plot{.id = "cpus",
              .title = "Each CPU over time",
              .caption = fmt::format("The worst sample in each {}.", duration_text(past.span->column_ns)),
              .across = clock_axis(past.span->from_ns, past.span->to_ns),
              .up = {.high = count},
              .top = TimeMap::kKeyHeight,
              .frame_height = count * row_height};
    TimeMap map(plot, *past.span);
    std::map<std::optional<int>, std::size_t> rows;
    for (const std::optional<int> cpu : past.cpus) {
        const double top = plot.top + static_cast<double>(rows.size()) * row_height;
        if (rows.size() % std::bit_ceil(static_cast<std::size_t>(std::ceil(14 / row_height))) == 0) {
            plot.marks += svg_text(plot.x(0) - 7, top + row_height / 2 + 4, R"(class="faint end")", cpu_name(cpu));
        }
        rows[cpu] = map.add_row(top, top + row_height - (row_height > 8 ? 1 : 0), cpu_name(cpu));
    }
    Axis heat{.low = static_cast<double>(kUnbounded), .logarithmic = true};
    for (const TimeColumn& column : columns) {
        for (const Series& series : column.cpus) {
            if (series.count() > 0) {
                heat.low = std::clamp<double>(worst_ns(series), 1, heat.low);
                heat.high = std::max<double>(heat.high, worst_ns(series));
            }
        }
    }
    // Over a narrower range, chance would look like a pattern.
    heat.high = std::max(heat.high, 4 * heat.low);
    for (const TimeColumn& column : columns) {
        map.add_column(column);
        for (const Series& series : column.cpus) {
            if (series.count() > 0) {
                map.add_cell(rows.at(series.cpu), heat.share(worst_ns(series)), interval_text(maximum_of(series)));
            }
        }
    }
    map.draw_cells("maximum, logarithmic", duration_text(heat.low), duration_text(heat.high));
    return plot;
}

}  // namespace

std::vector<Plot> history_plots(const Subject& subject) {
    std::vector<Plot> all;
    for (const Past& past : subject.pasts) {
        const std::vector<TimeColumn> columns = columns_of(past);
        if (std::ranges::all_of(columns, [](const TimeColumn& column) { return column.all.count() == 0; })) {
            continue;
        }
        const std::string number = all.empty() ? "" : fmt::format("-{}", all.size() / 2 + 1);
        for (const auto plotter : {heat_plot, cpus_plot}) {
            Plot& plot = all.emplace_back(plotter(past, columns));
            plot.id += number;
            plot.title += subject.pasts.size() > 1 || subject.runs.size() > 1 ? ": " + past.name : "";
        }
    }
    return all;
}

}  // namespace bc635::plots
