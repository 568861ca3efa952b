#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "analysis/report/axis.hpp"
#include "analysis/report/subject.hpp"

namespace bc635::plots {

struct BinGrid {
    std::vector<std::int64_t> edges_ns;
    double resolution_ns = 1;  ///< Every width is a multiple of it.
    double growth = 0;         ///< On a logarithmic axis, a bin's ideal width as a share of its low edge.

    /// The count, scaled to the bin's ideal width. Otherwise a step from one bucket a bin to two would look like a
    /// peak.
    double height(const Bucket& bin) const;
};

/// The bins that all curves share, so that their heights can be compared: a few pixels apart, and no finer than the
/// coarsest tool counted.
BinGrid shared_bins(const std::vector<Curve>& curves, const Axis& axis);

/// Each bucket joins the bin in which it starts. One that is as wide as that bin keeps its own edges. Unlike
/// `Histogram::rebucket`, this never joins two bins, which would make a false peak.
std::vector<Bucket> into_bins(std::span<const Bucket> buckets, std::span<const std::int64_t> edges_ns);

/// The curve's buckets without its overflow.
std::span<const Bucket> placed_buckets(const Curve& curve);

}  // namespace bc635::plots
