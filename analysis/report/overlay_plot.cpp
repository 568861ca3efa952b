#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/bins.hpp"
#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635::plots {
namespace {

constexpr std::size_t kMostWorstLabels = 4;
constexpr double kWorstLabelHeight = 15;
constexpr std::size_t kMostFilledCurves = 3;

Spot spot_of(const Plot& plot, const Bucket& bin, double height, std::string value) {
    return {plot.x(bin.low_ns), plot.x(bin.high_ns), plot.y(height), interval_text(Interval{bin.low_ns, bin.high_ns}),
            std::move(value)};
}

Trace trace_bins(const Plot& plot, const BinGrid& grid, const std::vector<Bucket>& bins, bool filled) {
    Trace trace;
    StepPath outline(plot.bottom());
    for (const Bucket& bin : bins) {
        const Spot& spot = trace.spots.emplace_back(spot_of(plot, bin, grid.height(bin), samples_text(bin.count)));
        outline.add(spot.left, spot.right, spot.y);
    }
    trace.markup = svg_path(filled ? "line filled" : "line", outline.data());
    return trace;
}

/// Dashed and open, because nobody knows where in that range the samples lie.
void add_overflow(Trace& trace, const Plot& plot, const Bucket& overflow) {
    const Spot& spot =
        trace.spots.emplace_back(spot_of(plot, overflow, overflow.count, samples_text(overflow.count) + " overflowed"));
    trace.markup += svg_path("line overflow", fmt::format("M{} {}V{}H{}", pixels(spot.left), pixels(plot.bottom()),
                                                          pixels(spot.y), pixels(spot.right)));
    if (overflow.high_ns == kUnbounded) {
        trace.markup += svg_path("mark", fmt::format("M{} {}l8 4-8 4z", pixels(spot.right), pixels(spot.y - 4)));
    }
}

/// A triangle under the curve, and for the worst few a line up to a label. The labels fall in order of size and lie to
/// the left of their lines, so that no line crosses one.
void add_worst(Trace& trace, const Plot& plot, const Curve& curve, std::size_t rank, bool named) {
    const Interval worst = *maximum_of(curve.series);
    const double x = plot.x(worst.high_ns == kUnbounded ? worst.low_ns : worst.high_ns);
    trace.markup += svg_path("mark worst", fmt::format("M{} {}l4 7h-8z", pixels(x), pixels(plot.bottom() - 1)));
    if (rank >= kMostWorstLabels) {
        return;
    }
    const double y = kWorstLabelHeight * static_cast<double>(rank + 1) - 3;
    const std::string label = (named ? shorten(curve.name, 260) + ": " : "") + "worst " + interval_text(worst);
    const bool fits_left = x > text_width(label) + 16;
    trace.markup += svg_path("pointer", fmt::format("M{} {}V{}", pixels(x), pixels(y - 9), pixels(plot.bottom())));
    trace.markup += svg_text(fits_left ? x - 5 : x + 5, y, fits_left ? R"(class="end")" : "", label);
}

std::string overlay_caption(const Subject& subject, const std::vector<std::int64_t>& edges_ns) {
    std::string caption = subject.logarithmic ? "Samples in bins that widen with the latency"
                                              : "Samples in bins of " + duration_text(edges_ns[1] - edges_ns[0]);
    caption += "; a wider bucket is drawn whole. ▲ marks the worst case.";
    if (std::ranges::any_of(subject.curves, [](const Curve& curve) { return curve.overflow.has_value(); })) {
        caption += " Dashed: overflows, which lie anywhere in that range.";
    }
    return caption;
}

}  // namespace

Plot overlay_plot(const Subject& subject) {
    const std::vector<Curve>& curves = subject.curves;
    Extent extent;
    std::size_t with_samples = 0;
    for (const Curve& curve : curves) {
        for (const Bucket& bucket : curve.series.histogram.buckets()) {
            extent.include({bucket.low_ns, bucket.high_ns});
        }
        if (curve.series.count() > 0) {
            extent.include(*maximum_of(curve.series));
            ++with_samples;
        }
    }
    Plot plot{.id = "overlay",
              .title = "Distribution",
              .across = latency_axis(extent, subject.logarithmic, 12),
              .top = kWorstLabelHeight * static_cast<double>(std::min(with_samples, kMostWorstLabels)) + 4,
              .frame_height = 280};
    const BinGrid grid = shared_bins(curves, plot.across);
    plot.caption = overlay_caption(subject, grid.edges_ns);

    std::vector<std::vector<Bucket>> bins;
    std::uint64_t largest = 0;
    for (const Curve& curve : curves) {
        for (const Bucket& bin : bins.emplace_back(into_bins(placed_buckets(curve), grid.edges_ns))) {
            largest = std::max(largest, bin.count);
        }
        largest = std::max(largest, curve.overflow ? curve.overflow->count : 0);
    }
    plot.up = count_axis(largest);

    plot.traces.resize(curves.size());
    const std::vector<std::size_t> order = worst_first(curves);
    for (std::size_t rank = 0; rank < with_samples; ++rank) {
        const Curve& curve = curves[order[rank]];
        Trace trace = trace_bins(plot, grid, bins[order[rank]], curves.size() <= kMostFilledCurves);
        if (curve.overflow) {
            add_overflow(trace, plot, *curve.overflow);
        }
        add_worst(trace, plot, curve, rank, curves.size() > 1);
        plot.traces[order[rank]] = std::move(trace);
    }
    return plot;
}

}  // namespace bc635::plots
