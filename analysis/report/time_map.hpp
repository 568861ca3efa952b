// What the plots of a span of history share: columns of wall-clock time, shaded cells, and what happened when.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "analysis/report/plot.hpp"

namespace bc635::plots {

struct TimeColumn {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::vector<Series> cpus;
    Series all;
};

std::vector<TimeColumn> columns_of(const Past& past);

/// Adds cells to a plot whose axis across is the span's clock_axis.
class TimeMap {
public:
    static constexpr double kKeyHeight = 22;
    static constexpr double kLanesHeight = 56;

    TimeMap(Plot& plot, const HistorySpan& span) : plot_(plot), span_(span) {}

    double x(std::int64_t unix_ns) const { return plot_.x(static_cast<double>(unix_ns - span_.from_ns)); }

    /// Returns its number.
    std::size_t add_row(double top, double bottom, std::string name);
    void add_column(const TimeColumn& column);
    /// To the latest column. `heat` runs from 0 to 1.
    void add_cell(std::size_t row, double heat, std::string value);

    /// Draws the cells, the gaps, and a key from the least heat to the most.
    void draw_cells(std::string_view meaning, std::string_view least, std::string_view most);
    /// Incidents, events and gaps, above the frame.
    void draw_lanes();

private:
    static constexpr std::size_t kShades = 8;  ///< As in plot.css.

    Plot& plot_;
    const HistorySpan& span_;
    std::array<std::string, kShades> shades_;
};

}  // namespace bc635::plots
