#include "analysis/report/bins.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/time.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::plots {
namespace {

constexpr double kMostBins = 240;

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

}  // namespace

double BinGrid::height(const Bucket& bin) const {
    constexpr std::uint64_t kFewestScaled = 20;
    const auto count = static_cast<double>(bin.count);
    const double scale = std::max(resolution_ns, static_cast<double>(bin.low_ns) * growth) /
                         (static_cast<double>(bin.high_ns) - static_cast<double>(bin.low_ns));
    // Rounding changes a width by less than this, so any other bin is a wide bucket that stands alone.
    const bool rounded = scale > 0.7 && scale <= 1.5;
    return growth > 0 && rounded && bin.count >= kFewestScaled ? count * scale : count;
}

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

std::span<const Bucket> placed_buckets(const Curve& curve) {
    const std::span<const Bucket> all = curve.series.histogram.buckets();
    return curve.overflow ? all.first(all.size() - 1) : all;
}

}  // namespace bc635::plots
