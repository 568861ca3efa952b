#include "analysis/report/plot.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/markup.hpp"

namespace bc635::plots {
namespace {

constexpr double kFrameLeft = 72;
constexpr double kFrameRight = kPlotWidth - 28;

std::string draw_axes(const Plot& plot) {
    std::string grid;
    std::string faint_grid;
    std::string labels;
    for (const Tick& tick : plot.across.ticks) {
        const double x = plot.x(tick.value);
        (tick.label.empty() ? faint_grid : grid) +=
            fmt::format("M{} {}V{}", pixels(x), pixels(plot.top), pixels(plot.bottom()));
        labels += tick.label.empty() ? "" : svg_text(x, plot.bottom() + 17, R"(class="faint middle")", tick.label);
    }
    for (const Tick& tick : plot.up.ticks) {
        const double y = plot.y(tick.value);
        (tick.label.empty() ? faint_grid : grid) += fmt::format("M{} {}H{}", kFrameLeft, pixels(y), kFrameRight);
        labels += tick.label.empty() ? "" : svg_text(kFrameLeft - 7, y + 4, R"(class="faint end")", tick.label);
    }
    labels += svg_text((kFrameLeft + kFrameRight) / 2, plot.bottom() + 35, R"(class="middle")", plot.across.title);
    labels +=
        svg_text(-plot.top - plot.frame_height / 2, 11, R"-(class="middle" transform="rotate(-90)")-", plot.up.title);
    return svg_path("grid minor", faint_grid) + svg_path("grid", grid) + labels +
           fmt::format("<rect class=\"frame\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\"/>\n", kFrameLeft,
                       pixels(plot.top), kFrameRight - kFrameLeft, pixels(plot.frame_height));
}

}  // namespace

double Plot::x(double value) const {
    return kFrameLeft + across.share(value) * (kFrameRight - kFrameLeft);
}

double Plot::y(double value) const {
    return bottom() - up.share(value) * frame_height;
}

std::vector<Plot> plots_of(const Subject& subject) {
    if (std::ranges::all_of(subject.curves, [](const Curve& curve) { return curve.series.count() == 0; })) {
        return {};
    }
    std::vector<Plot> all = history_plots(subject);
    all.push_back(overlay_plot(subject));
    all.push_back(tail_plot(subject));
    for (const auto optional_plot : {rounds_plot, timeline_plot}) {
        if (std::optional<Plot> plot = optional_plot(subject)) {
            all.push_back(std::move(*plot));
        }
    }
    return all;
}

std::string draw(const Plot& plot, const Subject& subject) {
    std::string markup = draw_axes(plot) + plot.marks;
    if (plot.traces.empty()) {
        return markup;
    }
    std::vector<std::size_t> order = worst_first(subject.curves);
    std::ranges::reverse(order);
    for (const std::size_t index : order) {
        const Curve& curve = subject.curves[index];
        markup += fmt::format("<g class=\"curve{}\" data-curve=\"{}\" color=\"{}\" aria-label=\"{}\">\n{}</g>\n",
                              curve.muted ? " muted" : "", index, curve.colour, escape(curve.name),
                              plot.traces[index].markup);
    }
    return markup;
}

std::string svg_path(std::string_view style, std::string_view data) {
    return data.empty() ? "" : fmt::format("<path class=\"{}\" d=\"{}\"/>\n", style, data);
}

}  // namespace bc635::plots
