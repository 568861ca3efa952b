#pragma once

#include <bc635/histogram.hpp>

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace bc635::plots {

struct Tick {
    double value = 0;
    std::string label;  ///< Empty for a faint line between the labelled ones.
};

struct Axis {
    std::string title;
    double low = 0;
    double high = 1;
    bool logarithmic = false;
    std::vector<Tick> ticks;

    /// How far along a value lies, from 0 to 1. What is beyond an end lies on it.
    double share(double value) const;
};

/// The latencies that an axis must have room for.
struct Extent {
    double lowest = std::numeric_limits<double>::infinity();
    double lowest_positive = std::numeric_limits<double>::infinity();
    double highest = 0;

    /// An interval without a high edge gets room for an arrow.
    void include(const Interval& interval);
};

/// The least of 1, 2, 5, 10, 20 and so on that is not below the value.
double round_step(double value);

Axis latency_axis(const Extent& extent, bool logarithmic, int most_labels);
Axis count_axis(std::uint64_t largest);
Axis elapsed_axis(double length_ns);

}  // namespace bc635::plots
