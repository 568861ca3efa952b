#include "daemon/incidents/breaches.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/judge/gate_entry.hpp"
#include "analysis/views/figures.hpp"
#include "analysis/views/gate_text.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635::daemon {
namespace {

using Figure = GateLimit::Figure;

constexpr std::int64_t kBillion = 1'000'000'000;

bool is_on_each_sample(const GateLimit& limit) {
    return limit.figure == Figure::kMaximum ||
           (limit.figure == Figure::kPercentile && limit.quantile.per_billion == kBillion);
}

/// A loop's work may rightly take longer than any wake-up.
bool is_latency(const Series& series) {
    return series.name != kRuntimeSeries;
}

/// With fewer, a percentile is only the maximum under another name.
std::int64_t fewest_alarms_for(const GateLimit& limit) {
    const std::int64_t above = kBillion - limit.quantile.per_billion;
    return limit.figure == Figure::kPercentile && above > 0 ? (kBillion + above - 1) / above : 0;
}

/// Only what is proven counts.
bool exceeds(const Series& series, const GateLimit& limit) {
    const std::int64_t most = limit.allowance(alarms_due(series));
    return hold_against({}, series, figure_of(limit, series), Interval{most, most}).outcome == GateOutcome::kFail;
}

/// The best that a window can still turn out to be, so that one which is not yet full raises no false alarm.
Series filled_with_prompt_alarms(Series series, std::int64_t alarms) {
    if (const std::int64_t lacking = alarms - alarms_due(series); lacking > 0) {
        Series prompt{.min_ns = 0, .max_ns = 0, .mean_ns = 0.0, .stddev_ns = 0.0};
        prompt.histogram.add({0, 1, static_cast<std::uint64_t>(lacking)});
        series.merge(prompt);
    }
    return series;
}

std::string place_of(const Series& series) {
    return series_title(series) + on_cpu(series.cpu);
}

std::string describe_excess(const Series& series, const GateLimit& limit) {
    const Interval value = figure_of(limit, series).range.value_or(Interval{});
    return fmt::format("{} is {} for {}, beyond the limit {}", limit.name, gate_figure(limit, value), place_of(series),
                       limit.text);
}

/// A spike that kept within the limit says nothing about why it was broken.
void add_spikes(Breach& breach, const std::vector<Spike>& spikes, const Series& series, std::int64_t above_ns) {
    std::ranges::copy_if(spikes, std::back_inserter(breach.spikes), [&](const Spike& spike) {
        return (!series.cpu || spike.cpu == series.cpu) && spike.stage == series.stage && spike.latency_ns > above_ns;
    });
}

std::string why_no_cause(const Result& part, std::optional<std::int64_t> max_ns) {
    const Value& threshold = part.conditions["spike_threshold_ns"];
    if (!threshold.is_integer()) {
        return "the setting 'spike' would have named the cause";
    }
    if (max_ns && *max_ns <= threshold.as_integer()) {
        return fmt::format("a lower 'spike' than {} would have named the cause",
                           format_duration(threshold.as_integer()));
    }
    return no_causes_warning(part).value_or("no trace shows its cause");
}

}  // namespace

std::vector<Breach> BreachFinder::look(const Observation& seen, const IncidentOptions& options) {
    std::vector<Breach> found;
    find_card_trouble(seen, found);
    find_late_samples(seen, "stall", {.amount = kStallNs}, found);
    if (seen.status["state"] == Value("stalled") && seen.part.source != kLoopSource) {
        found.push_back({"stall", "a sampler hangs", seen.now.unix_ns, seen.now});
    }
    for (const GateLimit& limit : options.limits) {
        if (is_on_each_sample(limit)) {
            find_late_samples(seen, "limit", limit, found);
        }
    }
    if (std::ranges::all_of(options.limits, is_on_each_sample)) {
        slots_.clear();
    } else {
        advance_window(seen, options.window_ns);
    }
    // Queries bring up to fifty parts a second.
    if (!slots_.empty() && seen.now.steady_ns >= next_judging_ns_) {
        next_judging_ns_ = seen.now.steady_ns + 500 * kMillisecond;
        judge_window(seen, options, found);
    }
    earlier_spikes_ = seen.part.spikes.kept;
    return found;
}

/// The events tell of what came and went between two looks, and the status of what lasts.
void BreachFinder::find_card_trouble(const Observation& seen, std::vector<Breach>& found) {
    const Value& card = seen.status["card"];
    const auto report = [&](const Value& what, std::int64_t unix_ns) {
        const auto add = [&](const char* kind, const std::string& summary, const Value& reason) {
            found.push_back({kind, summary + (reason.is_string() ? ": " + reason.as_string() : ""), unix_ns,
                             Instant{seen.now.steady_ns, unix_ns}});
        };
        // The status explains only the present state, which an event's may no longer be.
        const Value fault = what == seen.status["state"] ? card["fault"] : Value();
        if (what == Value("card_gone")) {
            add("card_fault", "the card is gone", card["lost_because"]);
        } else if (what == Value("card_silent")) {
            add("card_fault", "the card's alarms do not arrive", fault);
        } else if (what == Value("card_wrong_rate")) {
            add("card_fault", "the card's alarm is faulty", fault);
        } else if (what == Value("card_stuck")) {
            add("card_fault", "the card's alarm is stuck", fault);
        } else if (what == Value("card_unlocked")) {
            add("lock_lost", "the card lost its lock", card["locked"] == Value(true) ? Value() : card["lock"]);
            was_locked_ = true;
        }
    };
    for (const Event& event : seen.part.events) {
        report(event.kind, event.unix_ns);
    }
    report(seen.status["state"], seen.now.unix_ns);
    // A card that never had a reference has lost nothing.
    if (was_locked_ && card["lock"].is_string() && card["locked"] == Value(false)) {
        report("card_unlocked", seen.now.unix_ns);
    }
    was_locked_ = card.is_object() && (was_locked_ || card["locked"] == Value(true));
}

void BreachFinder::find_late_samples(const Observation& seen, const std::string& kind, const GateLimit& limit,
                                     std::vector<Breach>& found) const {
    for (const Result* result : {&seen.part, &seen.overdue}) {
        const bool has_ended = result == &seen.part;
        for (const Series& series : result->series) {
            if (!is_latency(series) || !exceeds(series, limit)) {
                continue;
            }
            // It may be that of a cycle which a loop skipped, and which has no sample.
            const std::int64_t late_ns =
                figure_of({.figure = Figure::kMaximum}, series).range.value_or(Interval{}).low_ns;
            const bool is_dated = has_ended && late_ns <= series.max_ns;
            const std::int64_t end_ns = (is_dated ? series.max_at_unix_ns : std::nullopt).value_or(seen.now.unix_ns);
            Breach breach{kind, "", end_ns - late_ns, {seen.now.steady_ns, end_ns}, limit.text, series.cpu, late_ns};
            breach.summary = limit.text.empty() ? fmt::format("{} was held up for {}", place_of(series),
                                                              format_interval(Interval{late_ns, late_ns}))
                                                : describe_excess(series, limit);
            breach.why_no_cause = why_no_cause(seen.part, late_ns);
            if (has_ended) {
                add_spikes(breach, earlier_spikes_, series, limit.amount);
                add_spikes(breach, seen.part.spikes.kept, series, limit.amount);
            } else {
                breach.is_under_way = true;
                if (seen.part.conditions["tracing"] == Value(true)) {
                    breach.why_no_cause = "its cause is named when it ends";
                }
            }
            found.push_back(std::move(breach));
        }
    }
}

void BreachFinder::advance_window(const Observation& seen, std::int64_t window_ns) {
    const Value& period = seen.part.conditions["period_ns"];
    if (period.is_integer() && std::exchange(period_ns_, period.as_integer()) != period.as_integer()) {
        slots_.clear();
    }
    std::erase_if(slots_, [&](const Slot& slot) { return slot.end.steady_ns <= seen.now.steady_ns - window_ns; });
    if (slots_.empty() || seen.now.steady_ns - slots_.back().start.steady_ns > window_ns / 10) {
        const std::int64_t length_ns = seen.part.duration_ns.value_or(0);
        slots_.push_back({.start = {seen.now.steady_ns - length_ns, seen.now.unix_ns - length_ns}});
    }
    Slot& slot = slots_.back();
    slot.end = seen.now;
    slot.sum.merge({.series = seen.part.series, .spikes = seen.part.spikes});
    for (Series& series : slot.sum.series) {
        series.timeline.clear();
    }
}

/// A breach lasts for the slots that are to blame, and not for as long as they stay in the window.
void BreachFinder::judge_window(const Observation& seen, const IncidentOptions& options,
                                std::vector<Breach>& found) const {
    std::vector<const Slot*> slots = mapped(slots_, [](const Slot& slot) { return &slot; });
    const Slot in_progress{seen.now, seen.now, {.series = seen.overdue.series}};
    slots.push_back(&in_progress);
    Result window;
    for (const Slot* slot : slots) {
        window.merge({.series = slot->sum.series});
    }
    for (const Series& whole : window.series) {
        const Series at_best = filled_with_prompt_alarms(whole, period_ns_ > 0 ? options.window_ns / period_ns_ : 0);
        for (const GateLimit& limit : options.limits) {
            const bool counts = limit.figure == Figure::kMissed;
            // Only `user` tells whether an alarm was served.
            if (!is_latency(whole) || (counts && is_earlier_stage(whole)) || is_on_each_sample(limit) ||
                alarms_due(whole) < fewest_alarms_for(limit) || !exceeds(at_best, limit)) {
                continue;
            }
            Breach breach{.kind = "limit",
                          .summary = describe_excess(whole, limit),
                          .start_unix_ns = seen.now.unix_ns,
                          .end = slots_.front().end,
                          .limit = limit.text,
                          .cpu = whole.cpu};
            for (const Slot* slot : slots) {
                const Series own = part_in(slot->sum, whole, 1);
                if (counts && !limit.is_share ? own.missed > 0 : exceeds(own, limit)) {
                    breach.start_unix_ns = std::min(breach.start_unix_ns, slot->start.unix_ns);
                    breach.end = slot->end;
                    breach.max_ns = std::max(breach.max_ns, own.max_ns);
                    add_spikes(breach, slot->sum.spikes.kept, whole, counts ? period_ns_ : limit.amount);
                }
            }
            breach.why_no_cause = why_no_cause(seen.part, breach.max_ns);
            found.push_back(std::move(breach));
        }
    }
}

std::vector<std::string> BreachFinder::unjudged(const IncidentOptions& options) const {
    std::vector<std::string> warnings;
    for (const GateLimit& limit : options.limits) {
        if (period_ns_ > 0 && options.window_ns / period_ns_ < fewest_alarms_for(limit)) {
            warnings.push_back(fmt::format(
                "the limit {} is not judged, since it takes {} alarms and a window has {}; lengthen 'limit_window' or "
                "shorten 'period'",
                limit.text, format_count(fewest_alarms_for(limit)), format_count(options.window_ns / period_ns_)));
        }
    }
    return warnings;
}

}  // namespace bc635::daemon
