#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635::plots {
namespace {

/// The axis counts nines: p90 lies at 1, and p99.999 at 5.
constexpr int kMostNines = 5;
constexpr std::uint32_t kWhole = 1'000'000'000;

struct TailStep {
    double from_nines = 0;
    double to_nines = 0;
    Interval latency;
};

double nines_of(Quantile quantile) {
    return std::log10(static_cast<double>(kWhole) / (kWhole - quantile.per_billion));
}

std::string percentile_name(Quantile quantile) {
    return "p" + format_decimal(quantile.per_billion / 1e7, 3);
}

/// p10, p20 to p90, then p91 to p99, and so on.
std::vector<Quantile> round_quantiles() {
    std::vector<Quantile> quantiles;
    std::uint32_t beyond = kWhole;
    for (int nines = 0; nines < kMostNines; ++nines) {
        const std::uint32_t tenth = beyond / 10;
        while (beyond > tenth) {
            beyond -= tenth;
            quantiles.push_back({kWhole - beyond});
        }
    }
    return quantiles;
}

/// A series whose plain percentiles are the other's with missed alarms.
Series with_missed_as_samples(const Series& series) {
    Series all{.histogram = with_missed(series), .min_ns = series.min_ns, .max_ns = series.max_ns};
    if (all.min_ns && series.missed_histogram.count() > 0) {
        all.min_ns = std::min(*all.min_ns, series.missed_histogram.buckets().front().low_ns);
    }
    return all;
}

/// A step for each bucket, but those too short to see join the next. The last sample stands for half of its share.
std::vector<TailStep> tail_steps(const Series& series) {
    constexpr double kShortestStep = 0.005;
    std::vector<TailStep> steps;
    std::uint64_t beyond = series.count();
    double reached = 0;
    for (const Bucket& bucket : series.histogram.buckets()) {
        beyond -= bucket.count;
        const double nines = std::log10(static_cast<double>(series.count()) / std::max<double>(beyond, 0.5));
        const Interval latency = within_extremes({bucket.low_ns, bucket.high_ns}, series.min_ns.value_or(-kUnbounded),
                                                 series.max_ns.value_or(kUnbounded));
        const double from = std::exchange(reached, std::min<double>(nines, kMostNines));
        if (!steps.empty() && reached - steps.back().from_nines < kShortestStep && latency.high_ns != kUnbounded) {
            steps.back().to_nines = reached;
            steps.back().latency.high_ns = latency.high_ns;
        } else {
            steps.push_back({from, reached, latency});
        }
        if (reached >= kMostNines) {
            break;
        }
    }
    return steps;
}

bool ends_early(const std::vector<TailStep>& steps) {
    return !steps.empty() && steps.back().to_nines < kMostNines;
}

/// The line keeps to the high edge, which is never too hopeful. An overflow may have none.
double line_height(const Plot& plot, const Interval& latency) {
    return plot.y(latency.high_ns == kUnbounded ? latency.low_ns : latency.high_ns);
}

std::string draw_steps(const Plot& plot, const Curve& curve, const std::vector<TailStep>& steps) {
    StepPath line;
    StepPath overflow;
    std::string band;
    for (const TailStep& step : steps) {
        const double left = plot.x(step.from_nines);
        const double right = plot.x(step.to_nines);
        const bool overflowed = curve.overflow && step.latency.high_ns > curve.overflow->low_ns;
        if (overflowed && &step != &steps.front()) {
            overflow.add(left, left, line_height(plot, (&step - 1)->latency));
        }
        (overflowed ? overflow : line).add(left, right, line_height(plot, step.latency));
        const double low = plot.y(step.latency.low_ns);
        const double high = plot.y(step.latency.high_ns);
        if (low - high >= 1) {
            band += fmt::format("M{0} {1}H{2}V{3}H{0}z", pixels(left), pixels(low), pixels(right), pixels(high));
        }
    }
    std::string markup =
        svg_path("band", band) + svg_path("line", line.data()) + svg_path("line overflow", overflow.data());
    if (ends_early(steps)) {
        markup += fmt::format("<circle class=\"mark\" cx=\"{}\" cy=\"{}\" r=\"3\"/>\n",
                              pixels(plot.x(steps.back().to_nines)), pixels(line_height(plot, steps.back().latency)));
    }
    return markup;
}

std::vector<Spot> percentile_spots(const Plot& plot, const Series& series) {
    std::vector<Spot> spots;
    for (const Quantile quantile : round_quantiles()) {
        if (series.count() > 0 && nines_of(quantile) <= std::log10(2 * static_cast<double>(series.count()))) {
            const double x = plot.x(nines_of(quantile));
            const Interval latency = *series.percentile(quantile);
            spots.push_back({x, x, line_height(plot, latency), percentile_name(quantile), interval_text(latency)});
        }
    }
    return spots;
}

Axis percentile_axis() {
    Axis axis{.title = "percentile", .low = 0, .high = kMostNines};
    for (const Quantile quantile : round_quantiles()) {
        const std::string name = percentile_name(quantile);
        const bool labelled = name == "p50" || name == "p90" || name.ends_with('9');
        axis.ticks.push_back({nines_of(quantile), labelled ? name : ""});
    }
    return axis;
}

}  // namespace

Plot tail_plot(const Subject& subject) {
    std::vector<Series> series;
    std::vector<std::vector<TailStep>> steps;
    Extent extent;
    bool any_missed = false;
    bool any_short = false;
    for (const Curve& curve : subject.curves) {
        any_missed = any_missed || curve.series.missed_histogram.count() > 0;
        series.push_back(with_missed_as_samples(curve.series));
        for (const TailStep& step : steps.emplace_back(tail_steps(series.back()))) {
            extent.include(step.latency);
        }
        any_short = any_short || ends_early(steps.back());
    }
    Plot plot{.id = "tail",
              .title = "Tail",
              .caption = fmt::format("Each percentile lies on the line, or in the shaded band beside it.{}{}",
                                     any_missed ? " Missed alarms count." : "",
                                     any_short ? " ● marks where the samples run out." : ""),
              .across = percentile_axis(),
              .up = latency_axis(extent, subject.logarithmic, 8)};
    for (std::size_t i = 0; i < series.size(); ++i) {
        plot.traces.push_back({draw_steps(plot, subject.curves[i], steps[i]), percentile_spots(plot, series[i])});
    }
    return plot;
}

}  // namespace bc635::plots
