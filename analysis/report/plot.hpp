#pragma once

#include <bc635/histogram.hpp>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "analysis/report/subject.hpp"

namespace bc635::plots {

inline constexpr double kPlotWidth = 920;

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
/// The wall clock, in UTC. Its values count from `from_ns`.
Axis clock_axis(std::int64_t from_ns, std::int64_t to_ns);

/// A stretch of a curve, in pixels, and what the pointer shows there.
struct Spot {
    double left = 0;
    double right = 0;
    double y = 0;
    std::string where;
    std::string value;
};

/// What one curve adds to a plot.
struct Trace {
    std::string markup;
    std::vector<Spot> spots;
};

/// A row of a plot that is made of cells, in pixels.
struct Band {
    double top = 0;
    double bottom = 0;
    std::string name;
};

/// A column of such a plot, and what the pointer shows there.
struct Stripe {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    double left = 0;
    double right = 0;
    std::vector<std::pair<std::size_t, std::string>> cells;  ///< The values of some of the bands.
    std::vector<std::pair<std::string, std::string>> notes;
};

struct Plot {
    std::string id;
    std::string title;
    std::string caption;
    Axis across;
    Axis up;
    double top = 10;  ///< The room above the frame.
    double frame_height = 220;
    std::vector<Trace> traces;  ///< One for each curve, or none in a plot of cells.
    std::string marks;          ///< Markup that belongs to no curve.
    std::vector<Band> bands;
    std::vector<Stripe> stripes;

    double x(double value) const;
    double y(double value) const;
    double bottom() const { return top + frame_height; }
    double height() const { return bottom() + 42; }
};

/// The plots that the subject has data for.
std::vector<Plot> plots_of(const Subject& subject);
Plot overlay_plot(const Subject& subject);
Plot tail_plot(const Subject& subject);
std::optional<Plot> rounds_plot(const Subject& subject);
std::optional<Plot> timeline_plot(const Subject& subject);
/// For each Past, a heat map and a row for each CPU.
std::vector<Plot> history_plots(const Subject& subject);

/// The elements of the plot, for an `svg` or a `g`.
std::string draw(const Plot& plot, const Subject& subject);

/// A path with one of the classes of plot.css; nothing if it has no data.
std::string svg_path(std::string_view style, std::string_view data);

}  // namespace bc635::plots
