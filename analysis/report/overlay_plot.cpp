#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <span>

#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::plots {
namespace {

constexpr double kMostBins = 240;
constexpr std::size_t kMostWorstLabels = 4;
constexpr double kWorstLabelHeight = 15;
constexpr std::size_t kMostFilledCurves = 3;

/// The curve's buckets without its overflow.
std::span<const Bucket> placed_buckets(const Curve& curve) {
    const std::span<const Bucket> all = curve.series.histogram.buckets();
    return curve.overflow ? all.first(all.size() - 1) : all;
}

/// Only short latencies tell how finely a tool counts, since buckets may widen in the tail.
double coarsest_resolution(const std::vector<Curve>& curves) {
    std::int64_t coarsest_ns = 1;
    for (const Curve& curve : curves) {
        std::int64_t finest_ns = kUnbounded;
        for (const Bucket& bucket : placed_buckets(curve)) {
            if (bucket.low_ns >= 0 && bucket.low_ns < 100 * kMicrosecond) {
                finest_ns = std::min(finest_ns, bucket.high_ns - bucket.low_ns);
            }
        }
        if (finest_ns <= 10 * kMicrosecond) {
            coarsest_ns = std::max(coarsest_ns, finest_ns);
        }
    }
    return static_cast<double>(coarsest_ns);
}

/// On a logarithmic axis a bin's width is a share of its latency, rounded so that edges have three digits.
double log_bin_width(double edge, double growth, double resolution) {
    const double grain = std::max(resolution, std::pow(10, std::floor(std::log10(std::max(edge, 1.0))) - 2));
    return std::max(std::round(edge * growth / grain), 1.0) * grain - std::fmod(edge, grain);
}

struct BinGrid {
    std::vector<std::int64_t> edges_ns;
    double resolution_ns = 1;  ///< Every width is a multiple of it.
    double growth = 0;         ///< On a logarithmic axis, a bin's ideal width as a share of its low edge.

    /// The count, scaled to the bin's ideal width. Otherwise a step from one bucket a bin to two would look like a
    /// peak.
    double height(const Bucket& bin) const {
        constexpr std::uint64_t kFewestScaled = 20;
        const auto count = static_cast<double>(bin.count);
        const double scale = std::max(resolution_ns, static_cast<double>(bin.low_ns) * growth) /
                             (static_cast<double>(bin.high_ns) - static_cast<double>(bin.low_ns));
        // Rounding changes a width by less than this, so any other bin is a wide bucket that stands alone.
        const bool rounded = scale > 0.7 && scale <= 1.5;
        return growth > 0 && rounded && bin.count >= kFewestScaled ? count * scale : count;
    }
};

/// The bins that all curves share, so that their heights can be compared: a few pixels apart, and no finer than the
/// coarsest tool counted.
BinGrid shared_bins(const std::vector<Curve>& curves, const Axis& axis) {
    const double resolution = coarsest_resolution(curves);
    const double even_width = std::ceil(round_step((axis.high - axis.low) / kMostBins) / resolution) * resolution;
    const double growth = axis.logarithmic ? std::pow(axis.high / axis.low, 1 / kMostBins) - 1 : 0;
    const double grain = axis.logarithmic ? resolution : even_width;
    const double last = std::min<double>(axis.high, kLargestValueNs);
    double edge = std::floor(std::max<double>(axis.low, -kLargestValueNs) / grain) * grain;
    std::vector<std::int64_t> edges_ns{std::llround(edge)};
    while (edge < last) {
        edge += axis.logarithmic ? log_bin_width(edge, growth, resolution) : even_width;
        edges_ns.push_back(std::llround(edge));
    }
    return {std::move(edges_ns), resolution, growth};
}

/// Each bucket joins the bin in which it starts. One that is as wide as that bin keeps its own edges. Unlike
/// `Histogram::rebucket`, this never joins two bins, which would make a false peak.
std::vector<Bucket> into_bins(std::span<const Bucket> buckets, std::span<const std::int64_t> edges_ns) {
    std::vector<Bucket> bins;
    std::int64_t filled_to_ns = -kUnbounded;
    for (const Bucket& bucket : buckets) {
        const auto above = std::ranges::upper_bound(edges_ns, bucket.low_ns);
        const bool stands_alone = above == edges_ns.begin() || above == edges_ns.end() ||
                                  bucket.high_ns - bucket.low_ns >= *above - *(above - 1);
        if (stands_alone) {
            if (!bins.empty()) {
                bins.back().high_ns = std::min(bins.back().high_ns, bucket.low_ns);
            }
            bins.push_back(bucket);
        } else if (!bins.empty() && bucket.low_ns < bins.back().high_ns) {
            bins.back().high_ns = std::max(bins.back().high_ns, bucket.high_ns);
            bins.back().count += bucket.count;
        } else {
            bins.push_back({std::max(*(above - 1), filled_to_ns), std::max(*above, bucket.high_ns), bucket.count});
        }
        filled_to_ns = bins.back().high_ns;
    }
    return bins;
}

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
