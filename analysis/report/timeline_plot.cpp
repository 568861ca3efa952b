#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/report/markup.hpp"
#include "analysis/report/plot.hpp"
#include "analysis/views/figures.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::plots {
namespace {

using Origins = std::map<const NamedResult*, std::int64_t>;

/// Each run counts from its own first slot, so that runs of different days lie over each other.
Origins origins_of(const std::vector<Curve>& curves) {
    Origins origins;
    for (const Curve& curve : curves) {
        if (!curve.series.timeline.empty()) {
            const std::int64_t start_ns = curve.series.timeline.front().start_unix_ns;
            std::int64_t& origin_ns = origins.try_emplace(curve.run, start_ns).first->second;
            origin_ns = std::min(origin_ns, start_ns);
        }
    }
    return origins;
}

double elapsed(std::int64_t unix_ns, std::int64_t origin_ns) {
    return static_cast<double>(static_cast<long double>(unix_ns) - static_cast<long double>(origin_ns));
}

Trace trace_slots(const Plot& plot, const std::vector<TimelineSlot>& slots, std::int64_t origin_ns) {
    Trace trace;
    StepPath line;
    for (const TimelineSlot& slot : slots) {
        const double start = elapsed(slot.start_unix_ns, origin_ns);
        const Spot& spot = trace.spots.emplace_back(Spot{
            plot.x(start), plot.x(start + static_cast<double>(slot.length_ns)), plot.y(slot.max_ns),
            format_time(slot.start_unix_ns),
            fmt::format("{}, of {}", interval_text(Interval{slot.max_ns, slot.max_ns}), samples_text(slot.count))});
        line.add(spot.left, spot.right, spot.y);
    }
    trace.markup = svg_path("line", line.data());
    return trace;
}

/// A line for each event, named if its name is clear of the one before.
std::string draw_events(const Plot& plot, const Subject& subject, const Origins& origins) {
    std::multimap<double, std::string> events;
    for (const NamedResult* run : subject.runs) {
        for (const Event& event : run->result.events) {
            const double at = origins.contains(run) ? elapsed(event.unix_ns, origins.at(run)) : -1;
            if (at >= 0 && at <= plot.across.high) {
                events.emplace(plot.x(at), shorten(condition_name(event.kind), 100));
            }
        }
    }
    std::string markup;
    double free_from = 0;
    for (const auto& [x, name] : events) {
        markup += svg_path("event", fmt::format("M{} {}V{}", pixels(x), pixels(plot.top), pixels(plot.bottom())));
        const double half = text_width(name) / 2;
        if (x - half >= free_from) {
            markup += svg_text(std::min(x, kPlotWidth - half), plot.top - 4, R"(class="faint middle")", name);
            free_from = x + half + 4;
        }
    }
    return markup;
}

}  // namespace

std::optional<Plot> timeline_plot(const Subject& subject) {
    const Origins origins = origins_of(subject.curves);
    // A heat map shows the same, and more.
    if (origins.empty() || subject.only_spans) {
        return std::nullopt;
    }
    Extent extent;
    double length_ns = 1;
    std::int64_t shortest_ns = kUnbounded;
    std::int64_t longest_ns = 0;
    for (const Curve& curve : subject.curves) {
        for (const TimelineSlot& slot : curve.series.timeline) {
            extent.include({slot.max_ns, slot.max_ns});
            length_ns = std::max(length_ns, elapsed(slot.start_unix_ns + slot.length_ns, origins.at(curve.run)));
            shortest_ns = std::min(shortest_ns, slot.length_ns);
            longest_ns = std::max(longest_ns, slot.length_ns);
        }
    }
    Plot plot{.id = "timeline",
              .title = "Worst latency over time",
              .caption = fmt::format("The worst sample in each {}{}. A gap has no samples.", duration_text(shortest_ns),
                                     longest_ns > shortest_ns ? " to " + duration_text(longest_ns) : ""),
              .across = elapsed_axis(length_ns),
              .up = latency_axis(extent, subject.logarithmic, 6),
              .top = 16,
              .frame_height = 170};
    plot.marks = draw_events(plot, subject, origins);
    for (const Curve& curve : subject.curves) {
        const std::vector<TimelineSlot>& slots = curve.series.timeline;
        plot.traces.push_back(slots.empty() ? Trace{} : trace_slots(plot, slots, origins.at(curve.run)));
    }
    return plot;
}

}  // namespace bc635::plots
