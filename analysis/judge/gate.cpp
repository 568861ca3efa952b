#include "analysis/judge/gate.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include "analysis/judge/gate_entry.hpp"
#include "analysis/judge/selection.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// The outcome, then the least and the most that the figure can be as a multiple of what is allowed.
std::tuple<GateOutcome, double, double> gravity(const GateEntry& entry) {
    const Interval value = entry.value.value_or(Interval{});
    // Where nothing is allowed, more is still worse.
    const double allowed = std::max(static_cast<double>(entry.allowed.value_or(Interval{}).high_ns), 0.5);
    return {entry.outcome, static_cast<double>(value.low_ns) / allowed, static_cast<double>(value.high_ns) / allowed};
}

/// Without their samples, which may take much memory.
std::vector<Series> gated_series(const Result& result, const std::vector<std::string>& selectors) {
    const Result named{.series = mapped(result.series, [](const Series& one) {
                           return Series{.name = one.name, .stage = one.stage, .cpu = one.cpu, .thread = one.thread};
                       })};
    // A result without series proves as little as a series without samples.
    return result.series.empty() && selectors.empty() ? std::vector<Series>(1) : select_series(named, selectors);
}

/// Only its place tells one thread of cyclictest's text from another. `series` is an element of `all`.
std::optional<std::size_t> column_among(const std::vector<Series>& all, const Series& series) {
    const auto is_alike = [&](const Series& other) {
        return other.name == series.name && other.stage == series.stage && other.cpu == series.cpu;
    };
    if (std::ranges::count_if(all, is_alike) == 1) {
        return std::nullopt;
    }
    return 1 + std::count_if(all.data(), &series, is_alike);
}

/// The most that a figure of `series` can be, whose alarms are some of `last`'s and none of them later than there.
std::int64_t most_within(const Series& last, const Series& series, const GateLimit& limit) {
    const std::int64_t own = alarms_due(series);
    const std::int64_t all = std::max(alarms_due(last), own);
    if (limit.figure == GateLimit::Figure::kPercentile) {
        const auto bucket = with_missed(last).at_rank(rank_of(limit.quantile, own) + (all - own));
        const std::int64_t most_ns = bucket ? std::min(bucket->high_ns, last.max_ns.value_or(kUnbounded)) : kUnbounded;
        // Never less than the views show, which leave the lost alarms out.
        return std::max(most_ns, series.percentile_with_missed(limit.quantile).value_or(Interval{}).high_ns);
    }
    const auto range = figure_of(limit, last).range;
    if (!range || range->high_ns == kUnbounded) {
        return kUnbounded;
    }
    const __int128_t spread = static_cast<__int128_t>(range->high_ns) * all / own;
    return limit.figure == GateLimit::Figure::kMean
               ? static_cast<std::int64_t>(std::min<__int128_t>(spread, kUnbounded))
               : range->high_ns;
}

/// `user` bounds the alarms of which an earlier stage has no record, and one that it served was not missed.
KnownFigure within_last_stage(KnownFigure figure, const Result& result, const Series& series, const GateLimit& limit) {
    if (!figure.range || lost_alarms(series) == 0 || !is_earlier_stage(series)) {
        return figure;
    }
    Series last;
    for (const Series& other : result.series) {
        if (other.stage == "user" && other.name == series.name && (!series.cpu || other.cpu == series.cpu)) {
            last.merge(other);
        }
    }
    if (alarms_due(last) > 0) {
        Interval& range = *figure.range;
        const std::int64_t most = most_within(last, series, limit);
        range.low_ns = limit.figure == GateLimit::Figure::kMissed ? std::min(most, range.low_ns) : range.low_ns;
        range.high_ns = std::clamp(most, range.low_ns, range.high_ns);
    }
    return figure;
}

Value entry_value(const GateLimit& limit, const GateEntry& entry) {
    const bool counts = limit.figure == GateLimit::Figure::kMissed;
    Value value = Value::Object{
        {"limit", limit.text},
        {"verdict", name_of(entry.outcome)},
        {"reason", unless_empty(entry.reason)},
        {"result", entry.run},
        {"name", entry.name},
        {"stage", entry.stage},
        {"cpu", entry.cpu},
        {"column", entry.column},
        {"max_ns", entry.max_ns},
        {"max_at", entry.max_at_unix_ns ? Value(format_precise_time(*entry.max_at_unix_ns)) : Value()},
    };
    if (entry.thread) {
        value.set("thread", entry.thread);
    }
    const auto add = [&](const std::string& key, const std::optional<Interval>& range) {
        value.set(counts ? key : key + "_ns", counts && range ? Value(range->low_ns) : to_value(range));
    };
    add("value", entry.value);
    add("allowed", entry.allowed);
    add("baseline", entry.baseline);
    value.set(counts ? "rise" : "rise_ns", to_value(entry.rise));
    return value;
}

}  // namespace

bool is_earlier_stage(const Series& series) {
    return series.stage == "irq" || series.stage == "thread";
}

std::int64_t alarms_due(const Series& series) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(series.count() + series.missed, kLargestValueNs));
}

KnownFigure figure_in(const Result& result, const Series& series, const GateLimit& limit) {
    if (has_wrong_due_times(result, series) && limit.figure != GateLimit::Figure::kMissed) {
        const Interval least = figure_of(limit, series).range.value_or(Interval{});
        return {Interval{least.low_ns, kUnbounded},
                "most wake-ups came before they were due; give woke this cycle's due time, not the next one's"};
    }
    const std::int64_t threshold_ns = condition::kGapThreshold(result.conditions).value_or(0);
    const bool found_no_gap = !series.has_samples() && threshold_ns > 0 && time_watched_ns(result, series);
    return found_no_gap && limit.figure != GateLimit::Figure::kMissed
               ? KnownFigure{Interval{0, threshold_ns}, "gaps below the probe's --threshold were not looked for"}
               : within_last_stage(figure_of(limit, series, knows_missed(result), counted_things(result)), result,
                                   series, limit);
}

GateEntry hold_against(const NamedResult& run, const Series& series, const KnownFigure& figure,
                       const std::optional<Interval>& allowed) {
    GateEntry entry{.run = run.name,
                    .name = series.name,
                    .stage = series.stage,
                    .cpu = series.cpu,
                    .max_ns = series.max_ns,
                    .max_at_unix_ns = series.max_at_unix_ns,
                    .value = figure.range,
                    .allowed = allowed};
    if (figure.range && allowed && figure.range->high_ns <= allowed->low_ns) {
        entry.outcome = GateOutcome::kPass;
    } else if (figure.range && allowed && figure.range->low_ns > allowed->high_ns) {
        entry.outcome = GateOutcome::kFail;
    } else {
        entry.reason = figure.doubt;
    }
    return entry;
}

void require_complete(GateEntry& entry, const NamedResult& run, const GateRules& rules) {
    if (entry.outcome == GateOutcome::kPass && !run.result.complete && !rules.allow_partial) {
        entry.outcome = GateOutcome::kUnproven;
        entry.reason = quote(run.name) + " covers less than was asked for; --allow-partial judges what it has";
    }
}

CheckedLimit rank_entries(const GateLimit& limit, std::vector<GateEntry> entries) {
    std::ranges::stable_sort(entries, std::greater{}, gravity);
    return {limit, std::move(entries)};
}

std::string_view name_of(GateOutcome outcome) {
    constexpr std::array kNames{"pass", "unproven", "fail"};
    return kNames.at(static_cast<std::size_t>(outcome));
}

const CheckedLimit& Gate::worst() const {
    return *std::ranges::max_element(limits, {}, [](const CheckedLimit& checked) { return gravity(checked.worst()); });
}

Gate check_limits(const NamedResult& run, const std::vector<std::string>& selectors, const GateRules& rules) {
    const std::vector<Series> in_any_round = gated_series(run.result, selectors);
    std::vector<std::vector<GateEntry>> entries(rules.limits.size());
    for (const NamedResult& round : run.rounds()) {
        for (const Series& sum : in_any_round) {
            const std::optional<std::size_t> column = column_among(in_any_round, sum);
            const Series series = part_in(round.result, sum, column.value_or(1));
            if (column > 1 && !series.has_samples() && series.missed == 0 &&
                round.result.series.size() < in_any_round.size()) {
                continue;  // Another format may have fewer columns.
            }
            for (std::size_t i = 0; i < entries.size(); ++i) {
                const GateLimit& limit = rules.limits[i];
                const std::int64_t most = limit.allowance(alarms_due(series));
                GateEntry entry =
                    hold_against(round, series, figure_in(round.result, series, limit), Interval{most, most});
                entry.column = series.thread ? std::nullopt : column;
                entry.thread = series.thread ? std::optional(series.thread->number) : std::nullopt;
                require_complete(entry, round.result.complete ? run : round, rules);
                entries[i].push_back(std::move(entry));
            }
        }
    }
    Gate gate;
    std::ranges::transform(rules.limits, entries, std::back_inserter(gate.limits), rank_entries);
    return gate;
}

Value to_value(const Gate& gate) {
    const Value limits = mapped<Value>(gate.limits, [](const CheckedLimit& checked) {
        return Value::Object{{"limit", checked.limit.text},
                             {"figure", checked.limit.name},
                             {"verdict", name_of(checked.worst().outcome)},
                             {"series", mapped(checked.entries, std::bind_front(entry_value, checked.limit))}};
    });
    const CheckedLimit& worst = gate.worst();
    const bool passed = gate.outcome() == GateOutcome::kPass;
    return Value::Object{{"verdict", name_of(gate.outcome())},
                         {"worst", passed ? Value() : entry_value(worst.limit, worst.worst())},
                         {"single_runs", gate.of_single_runs},
                         {"limits", limits}};
}

}  // namespace bc635
