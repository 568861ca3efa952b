#include "analysis/views/live_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/result_text.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/quantiles.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

std::string live_state(const LiveView& view) {
    std::string text = condition_name(condition_text("state", view.status["state"]));
    if (const Value& card = view.status["card"]; card.is_object()) {
        const Value& lock = card["lock"].is_null() ? card["lost_because"] : card["lock"];
        text += fmt::format(", card {}: {}, {} faults", condition_text("model", card["model"]),
                            condition_text("lock", lock), condition_text("faults", card["faults"]));
    }
    if (const Value& misses = view.result.figures[kDeadlineMisses]; misses.is_integer()) {
        text += fmt::format(", {} deadline misses", format_count(misses.as_integer()));
    }
    return text;
}

std::string live_heading(const LiveView& view) {
    const Value& window = view.result.conditions["window_ns"];
    const std::string state = view.fault.empty()
                                  ? fmt::format("{}, period {}{}; q quits", live_state(view),
                                                condition_text("period_ns", view.status["period_ns"]),
                                                window.is_null() ? "" : ", last " + condition_text("window_ns", window))
                                  : "STALE, waiting for bc635d: " + printable(view.fault);
    return state + '\n' + simulated_notice(view.result) + incomplete_notice(view.result) + describe_run(view.result) +
           '\n';
}

std::string live_warnings(const Value& status) {
    constexpr std::size_t kMostShown = 2;
    const Value::Array& warnings = status["warnings"].items();
    std::string text;
    for (std::size_t i = 0; i < std::min(warnings.size(), kMostShown); ++i) {
        text +=
            fmt::format("warning{}: {}\n", warnings.size() > 1 ? fmt::format(" {} of {}", i + 1, warnings.size()) : "",
                        condition_text("warning", warnings[i]));
    }
    return text;
}

/// Names and values, with the maximum first so that a narrow screen does not cut it off.
std::vector<std::pair<std::string, std::string>> live_figures(const Pool& pool) {
    const Series& worst = pool.worst();
    const std::string where = pool.parts.size() > 1 ? on_cpu(worst.cpu) : "";
    std::vector<std::pair<std::string, std::string>> figures{{"count", format_count(pool.all.count())},
                                                             {"missed", format_count(pool.all.missed)},
                                                             {"max", format_interval(maximum_of(pool.all)) + where}};
    for (const NamedQuantile& named : kReportedQuantiles) {
        figures.emplace_back(named.name, format_interval(pool.all.percentile_with_missed(named.quantile)));
    }
    return figures;
}

std::vector<std::string> live_items(const Pool& pool) {
    auto items =
        mapped(live_figures(pool), [](const auto& one) { return fmt::format("{} {}", one.first, one.second); });
    items.front().insert(0, printable(series_title(pool.all)) + " ");
    return items;
}

/// If even the widest rows are too many, the lowest become one: the tail is never cut off.
Histogram rows_that_fit(const Histogram& histogram, RowScale scale, std::size_t most_rows) {
    Histogram rows = choose_rows(histogram, scale, most_rows);
    const std::vector<Bucket>& buckets = rows.buckets();
    if (buckets.size() <= most_rows) {
        return rows;
    }
    const std::vector<std::int64_t> edges{buckets.front().low_ns, buckets[buckets.size() - most_rows].high_ns};
    return rows.rebucket(edges);
}

std::string cropped(std::string_view text, const TextLayout& layout) {
    std::string screen;
    int row = 0;
    int column = 0;
    while (!text.empty() && row < layout.rows) {
        const std::string_view character = text.substr(0, std::max<std::size_t>(utf8_length(text), 1));
        text.remove_prefix(character.size());
        if (character == "\n") {
            screen += character;
            column = 0;
            ++row;
        } else if (column++ < layout.columns) {
            screen += character;
        }
    }
    return screen;
}

}  // namespace

std::string format_live_screen(const LiveView& view, const TextLayout& layout) {
    const std::vector<Pool> pools = pool_cpus(view.result.series);
    std::string text = live_heading(view) + live_warnings(view.status);
    for (const Pool& pool : pools) {
        text += '\n' + wrap_list(live_items(pool), layout.columns);
    }
    const auto room = layout.rows - std::ranges::count(text, '\n') - 2;
    const auto last =
        std::find_if(pools.rbegin(), pools.rend(), [](const Pool& pool) { return pool.all.name != kRuntimeSeries; });
    if (last != pools.rend() && last->all.count() > 0 && room > 0) {
        const Series& shown = last->all;
        text += fmt::format("\n{} (bars are logarithmic)\n", printable(series_title(shown)));
        text += format_histogram_rows(rows_that_fit(shown.histogram, layout.scale, room), layout.columns);
    }
    return cropped(text, layout);
}

std::string format_live_line(const LiveView& view) {
    if (!view.fault.empty()) {
        return "waiting for bc635d: " + printable(view.fault);
    }
    std::string text = live_state(view) + (view.result.simulated.value_or(false) ? " (simulated)" : "") +
                       (view.result.complete ? "" : " (incomplete)");
    for (const Pool& pool : pool_cpus(view.result.series)) {
        text += "; " + join(live_items(pool), ", ");
    }
    return text;
}

}  // namespace bc635
