#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/report/axis.hpp"
#include "analysis/report/subject.hpp"

namespace bc635::plots {

inline constexpr double kPlotWidth = 920;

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

struct Plot {
    std::string id;
    std::string title;
    std::string caption;
    Axis across;
    Axis up;
    double top = 10;  ///< The room above the frame.
    double frame_height = 220;
    std::vector<Trace> traces;  ///< One for each curve.
    std::string marks;          ///< Markup that belongs to no curve.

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

/// The elements of the plot, for an `svg` or a `g`.
std::string draw(const Plot& plot, const Subject& subject);

/// A path with one of the classes of plot.css; nothing if it has no data.
std::string svg_path(std::string_view style, std::string_view data);

}  // namespace bc635::plots
