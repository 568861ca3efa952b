#include "analysis/report/time_map.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/report/markup.hpp"
#include "analysis/views/figures.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::plots {
namespace {

/// An incident, an event or a gap.
struct Happening {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::string name;
    std::string facts;

    bool touches(std::int64_t start_ns, std::int64_t end_ns) const {
        return from_ns < end_ns && (to_ns > start_ns || from_ns >= start_ns);
    }
};

Happening lasting(const HistorySpan& span, std::string_view kind, std::int64_t start_ns,
                  std::optional<std::int64_t> end_ns) {
    return {start_ns, end_ns.value_or(span.to_ns), condition_name(kind),
            end_ns == start_ns ? format_time(start_ns)
            : end_ns           ? fmt::format("{}, for {}", format_time(start_ns), duration_text(*end_ns - start_ns))
                               : fmt::format("since {}", format_time(start_ns))};
}

/// A capture's gaps and another measurement's are not holes in these samples.
std::vector<Happening> gaps_in(const HistorySpan& span) {
    std::vector<Happening> all;
    for (const Gap& gap : span.gaps) {
        if (gap.measurement == span.measurement && gap.capture.empty()) {
            all.push_back(lasting(span, gap.reason, gap.start_ns, gap.end_ns));
        }
    }
    return all;
}

std::vector<Happening> incidents_in(const HistorySpan& span) {
    std::vector<Happening> all;
    for (const Incident& incident : span.incidents) {
        if (incident.measurement.empty() || incident.measurement == span.measurement) {
            all.push_back(lasting(span, incident.kind, incident.start_ns, incident.end_ns));
            all.back().facts += incident.max_ns ? ", worst " + duration_text(*incident.max_ns) : "";
        }
    }
    return all;
}

std::vector<Happening> events_in(const HistorySpan& span) {
    std::vector<Happening> all;
    all.reserve(span.result.events.size());
    for (const Event& event : span.result.events) {
        all.push_back({event.unix_ns, event.unix_ns, condition_name(event.kind),
                       format_time(event.unix_ns) + (event.amount_ns ? ", " + duration_text(*event.amount_ns) : "")});
    }
    return all;
}

struct LaneBar {
    double left = 0;
    double right = 0;
    std::string name;
    std::size_t count = 1;
};

/// Those that would touch become one, so that there are only as many as fit.
std::vector<LaneBar> bars_of(const TimeMap& map, std::vector<Happening> all, double least_width) {
    std::ranges::sort(all, {}, &Happening::from_ns);
    std::vector<LaneBar> bars;
    for (const Happening& one : all) {
        const double left = map.x(one.from_ns);
        const double right = std::max(map.x(one.to_ns), left + least_width);
        if (bars.empty() || left > bars.back().right + least_width / 3) {
            bars.push_back({left, right, one.name});
        } else {
            bars.back().right = std::max(bars.back().right, right);
            ++bars.back().count;
        }
    }
    return bars;
}

/// Both edges are rounded alike, so that neighbours meet without a seam.
std::string box_path(double left, double right, double top, double bottom) {
    return fmt::format("M{0} {2}H{1}V{3}H{0}z", pixels(left), pixels(right), pixels(top), pixels(bottom));
}

void note_happenings(Stripe& stripe, std::string_view lane, const std::vector<Happening>& all) {
    constexpr std::size_t kMostListed = 3;
    std::size_t count = 0;
    for (const Happening& one : all) {
        if (one.touches(stripe.from_ns, stripe.to_ns) && ++count <= kMostListed) {
            stripe.notes.emplace_back(fmt::format("{}: {}", lane, shorten(one.name, 200)), one.facts);
        }
    }
    if (count > kMostListed) {
        stripe.notes.emplace_back(fmt::format("more {}s", lane), format_count(count - kMostListed));
    }
}

}  // namespace

std::vector<TimeColumn> columns_of(const Past& past) {
    const HistorySpan& span = *past.span;
    const std::vector<Happening> gaps = gaps_in(span);
    std::vector<TimeColumn> columns;
    bool last_was_measured = false;
    for (const Result& part : span.columns) {
        const std::int64_t start_ns = part.started_unix_ns.value_or(span.from_ns);
        TimeColumn column{std::max(start_ns, span.from_ns), std::min(start_ns + span.column_ns, span.to_ns)};
        const auto touches = [&](const Happening& gap) { return gap.touches(column.from_ns, column.to_ns); };
        // A slice counts where its middle is. So one that is a little longer than a column can skip one: no gap.
        if (std::exchange(last_was_measured, !part.series.empty()) && part.series.empty() &&
            std::ranges::none_of(gaps, touches)) {
            columns.back().to_ns = column.to_ns;
            continue;
        }
        for (const Series& series : part.series) {
            if (series.name == past.series_name && series.stage == past.stage &&
                std::ranges::count(past.cpus, series.cpu) > 0) {
                column.cpus.push_back(series);
                column.all.merge(series);
            }
        }
        columns.push_back(std::move(column));
    }
    return columns;
}

std::size_t TimeMap::add_row(double top, double bottom, std::string name) {
    plot_.bands.push_back({top, bottom, std::move(name)});
    return plot_.bands.size() - 1;
}

void TimeMap::add_column(const TimeColumn& column) {
    plot_.stripes.push_back({column.from_ns, column.to_ns, x(column.from_ns), x(column.to_ns)});
}

void TimeMap::add_cell(std::size_t row, double heat, std::string value) {
    Stripe& stripe = plot_.stripes.back();
    const Band& band = plot_.bands[row];
    const auto shade = static_cast<std::size_t>(std::clamp<double>(heat * kShades, 0, kShades - 1));
    shades_.at(shade) += box_path(stripe.left, stripe.right, band.top, band.bottom);
    stripe.cells.emplace_back(row, std::move(value));
}

void TimeMap::draw_cells(std::string_view meaning, std::string_view least, std::string_view most) {
    constexpr double kSwatchWidth = 16;
    const double key_right = x(span_.to_ns) - text_width(most) - 6;
    const double key_left = key_right - kShades * kSwatchWidth;
    for (std::size_t shade = 0; shade < kShades; ++shade) {
        const double left = key_left + static_cast<double>(shade) * kSwatchWidth;
        plot_.marks += svg_path(fmt::format("heat heat{}", shade), shades_.at(shade)) +
                       svg_path(fmt::format("heat{}", shade), box_path(left, left + kSwatchWidth, 4, 14));
    }
    plot_.marks += svg_text(key_left - 6, 13, R"(class="faint end")", fmt::format("{}: {}", meaning, least)) +
                   svg_text(key_right + 6, 13, R"(class="faint")", most);
    std::string holes;
    for (const LaneBar& bar : bars_of(*this, gaps_in(span_), 0)) {
        holes += bar.right - bar.left < 1 ? "" : box_path(bar.left, bar.right, plot_.top, plot_.bottom());
    }
    plot_.marks += svg_path("hole", holes);
}

void TimeMap::draw_lanes() {
    double top = plot_.top - kLanesHeight;
    for (const auto& [lane, all] : {std::pair("incident", incidents_in(span_)), std::pair("event", events_in(span_)),
                                    std::pair("gap", gaps_in(span_))}) {
        const std::vector<LaneBar> bars = bars_of(*this, all, 3);
        std::string boxes;
        for (std::size_t i = 0; i < bars.size(); ++i) {
            const LaneBar& bar = bars[i];
            boxes += box_path(bar.left, bar.right, top + 1, top + 12);
            const std::string name = bar.count == 1 ? bar.name : fmt::format("{} {}s", format_count(bar.count), lane);
            if (bar.right + text_width(name) + 6 <= (i + 1 < bars.size() ? bars[i + 1].left : kPlotWidth)) {
                plot_.marks += svg_text(bar.right + 3, top + 11, "", name);
            }
        }
        plot_.marks += svg_text(x(span_.from_ns) - 7, top + 11, R"(class="faint end")", fmt::format("{}s", lane)) +
                       svg_path(fmt::format("lane-{}", lane), boxes);
        for (Stripe& stripe : plot_.stripes) {
            note_happenings(stripe, lane, all);
        }
        top += 16;
    }
}

}  // namespace bc635::plots
