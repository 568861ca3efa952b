#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "libbc635/result/quantiles.hpp"

namespace bc635::plots {
namespace {

constexpr std::array kRoundFigures{kReportedQuantiles[0], kReportedQuantiles[2], kReportedQuantiles[3],
                                   NamedQuantile{"maximum", {1'000'000'000}}};

/// A single run is drawn beside a folder as its one round.
std::span<const Series> points_of(const Curve& curve) {
    return curve.rounds.empty() ? std::span(&curve.series, 1) : std::span(curve.rounds);
}

/// Each figure has a column, each curve a lane in it, and the rounds cross the lane in order.
Trace trace_rounds(const Plot& plot, std::span<const Series> rounds, double lane_from, double lane_width) {
    Trace trace;
    for (std::size_t column = 0; column < kRoundFigures.size(); ++column) {
        for (std::size_t i = 0; i < rounds.size(); ++i) {
            const auto value = rounds[i].percentile_with_missed(kRoundFigures[column].quantile);
            if (!value) {
                continue;
            }
            const double along = 0.15 + 0.7 * (static_cast<double>(i) + 0.5) / static_cast<double>(rounds.size());
            const double x = plot.x(static_cast<double>(column) + lane_from + along * lane_width);
            const double y = plot.y(value->high_ns == kUnbounded ? value->low_ns : value->high_ns);
            trace.spots.push_back(
                {x, x, y, fmt::format("round {}, {}", i + 1, kRoundFigures[column].name), interval_text(value)});
            trace.markup +=
                fmt::format("<circle class=\"mark round\" cx=\"{}\" cy=\"{}\" r=\"3\"/>\n", pixels(x), pixels(y));
        }
    }
    return trace;
}

}  // namespace

std::optional<Plot> rounds_plot(const Subject& subject) {
    if (std::ranges::all_of(subject.curves, [](const Curve& curve) { return curve.rounds.empty(); })) {
        return std::nullopt;
    }
    Extent extent;
    Axis figures{.high = kRoundFigures.size()};
    for (const auto& [name, quantile] : kRoundFigures) {
        figures.ticks.push_back({static_cast<double>(figures.ticks.size()) + 0.5, std::string(name)});
        for (const Curve& curve : subject.curves) {
            for (const Series& round : points_of(curve)) {
                if (const auto value = round.percentile_with_missed(quantile)) {
                    extent.include(*value);
                }
            }
        }
    }
    Plot plot{.id = "rounds",
              .title = "Each round",
              .caption = "A point for each round, in order of time. A change is real where the groups keep apart.",
              .across = figures,
              .up = latency_axis(extent, subject.logarithmic, 6)};
    const double lane_width = 0.8 / static_cast<double>(subject.curves.size());
    for (const Curve& curve : subject.curves) {
        const double lane_from = 0.1 + lane_width * static_cast<double>(plot.traces.size());
        plot.traces.push_back(trace_rounds(plot, points_of(curve), lane_from, lane_width));
    }
    return plot;
}

}  // namespace bc635::plots
