#include "libbc635/judge/gate.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "libbc635/base/time.hpp"
#include "libbc635/judge/noise.hpp"
#include "libbc635/judge/selection.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

std::int64_t alarms_due(const Series& series) {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(series.count() + series.missed, kLargestValueNs));
}

KnownFigure figure_in(const Result& result, const Series& series, const GateLimit& limit) {
    const std::optional<Interval> unnoticed = unnoticed_gaps(result, series);
    return unnoticed && limit.figure != GateLimit::Figure::kMissed
               ? KnownFigure{unnoticed, "gaps below the probe's --threshold were not looked for"}
               : figure_of(limit, series, knows_missed(result));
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

/// The outcome, then the least and the most that the figure can be as a multiple of what is allowed.
std::tuple<GateOutcome, double, double> gravity(const GateEntry& entry) {
    const Interval value = entry.value.value_or(Interval{});
    // Where nothing is allowed, more is still worse.
    const double allowed = std::max(static_cast<double>(entry.allowed.value_or(Interval{}).high_ns), 0.5);
    return {entry.outcome, static_cast<double>(value.low_ns) / allowed, static_cast<double>(value.high_ns) / allowed};
}

template <typename Subject, typename Check>
Gate check_each(const std::vector<GateLimit>& limits, const std::vector<Subject>& subjects, const Check& check) {
    Gate gate;
    for (const GateLimit& limit : limits) {
        CheckedLimit checked{limit};
        for (const Subject& subject : subjects) {
            checked.entries.push_back(check(limit, subject));
        }
        std::ranges::stable_sort(checked.entries, std::greater{}, gravity);
        gate.limits.push_back(std::move(checked));
    }
    return gate;
}

std::vector<Series> gated_series(const Result& result, const std::vector<std::string>& selectors) {
    std::vector<Series> picked = selectors.empty() ? result.series : std::vector<Series>{};
    for (const std::string& selector : selectors) {
        const auto earlier = static_cast<std::ptrdiff_t>(picked.size());
        for (Series& series : select_series(result, selector)) {
            if (std::count(picked.begin(), picked.begin() + earlier, series) == 0) {
                picked.push_back(std::move(series));
            }
        }
    }
    // A result without series proves as little as a series without samples.
    return picked.empty() ? std::vector<Series>(1) : picked;
}

/// Only its place tells one thread of cyclictest's text from another. `series` is an element of `all`.
std::optional<std::size_t> column_among(const std::vector<Series>& all, const Series& series) {
    const auto is_alike = [&](const Series& other) { return other.name == series.name && other.stage == series.stage; };
    if (series.cpu || std::ranges::count_if(all, is_alike) == 1) {
        return std::nullopt;
    }
    return 1 + std::count_if(all.data(), &series, is_alike);
}

Interval allowed_above(const Interval& before, const GateLimit& limit, const Comparison& comparison) {
    if (limit.figure == GateLimit::Figure::kMissed && limit.is_share) {
        const std::int64_t due = alarms_due(comparison.candidate.series);
        const __int128_t at_same_rate =
            static_cast<__int128_t>(before.low_ns) * due / alarms_due(comparison.baseline.series);
        const std::int64_t most =
            static_cast<std::int64_t>(std::min<__int128_t>(at_same_rate, due)) + limit.allowance(due);
        return {most, most};
    }
    const auto raise = [&](std::int64_t ns) { return ns > kLargestValueNs ? ns : ns + limit.allowance(std::abs(ns)); };
    return {raise(before.low_ns), raise(before.high_ns)};
}

GateEntry check_rise(const GateLimit& limit, const Comparison& comparison) {
    const auto figure = [&](const Side& side) { return figure_in(side.run->result, side.series, limit); };
    const KnownFigure before = figure(comparison.baseline);
    const KnownFigure after = figure(comparison.candidate);
    const auto allowed = before.range ? std::optional(allowed_above(*before.range, limit, comparison)) : std::nullopt;
    GateEntry entry = hold_against(*comparison.candidate.run, comparison.candidate.series, after, allowed);
    entry.baseline = before.range;
    const bool bounded_before = before.range && before.range->high_ns != kUnbounded;
    if (comparison.judgement.unlike) {
        entry.outcome = GateOutcome::kUnproven;
        entry.reason = comparison.judgement.reason;
    } else if (entry.outcome == GateOutcome::kUnproven && !bounded_before) {
        entry.reason = "in the baseline, " + before.doubt;
    } else if (after.range && bounded_before && comparison.baseline.series == comparison.candidate.series) {
        // However wide its buckets, a run is no worse than itself.
        entry.outcome = GateOutcome::kPass;
        entry.reason.clear();
    }
    return entry;
}

Value entry_value(const GateLimit& limit, const GateEntry& entry) {
    const bool counts = limit.figure == GateLimit::Figure::kMissed;
    Value value = Value::Object{
        {"limit", limit.text},
        {"verdict", name_of(entry.outcome)},
        {"reason", entry.reason.empty() ? Value() : Value(entry.reason)},
        {"result", entry.run},
        {"name", entry.name},
        {"stage", entry.stage},
        {"cpu", entry.cpu},
        {"column", entry.column},
        {"max_ns", entry.max_ns},
        {"max_at", entry.max_at_unix_ns ? Value(format_precise_time(*entry.max_at_unix_ns)) : Value()},
    };
    const auto add = [&](const std::string& key, const std::optional<Interval>& range) {
        value.set(counts ? key : key + "_ns", counts && range ? Value(range->low_ns) : to_value(range));
    };
    add("value", entry.value);
    add("allowed", entry.allowed);
    add("baseline", entry.baseline);
    return value;
}

}  // namespace

std::string_view name_of(GateOutcome outcome) {
    constexpr std::array kNames{"pass", "unproven", "fail"};
    return kNames.at(static_cast<std::size_t>(outcome));
}

const CheckedLimit& Gate::worst() const {
    return *std::ranges::max_element(limits, {}, [](const CheckedLimit& checked) { return gravity(checked.worst()); });
}

Gate check_limits(const NamedResult& run, const std::vector<std::string>& selectors,
                  const std::vector<GateLimit>& limits) {
    const std::vector<Series> gated = gated_series(run.result, selectors);
    return check_each(limits, gated, [&](const GateLimit& limit, const Series& series) {
        const std::int64_t most = limit.allowance(alarms_due(series));
        GateEntry entry = hold_against(run, series, figure_in(run.result, series, limit), Interval{most, most});
        entry.column = column_among(gated, series);
        return entry;
    });
}

Gate check_regressions(const std::vector<Comparison>& comparisons, const std::vector<GateLimit>& limits) {
    return check_each(limits, comparisons, check_rise);
}

Value to_value(const Gate& gate) {
    Value::Array limits;
    for (const CheckedLimit& checked : gate.limits) {
        Value::Array entries;
        for (const GateEntry& entry : checked.entries) {
            entries.push_back(entry_value(checked.limit, entry));
        }
        limits.emplace_back(Value::Object{{"limit", checked.limit.text},
                                          {"figure", checked.limit.name},
                                          {"verdict", name_of(checked.worst().outcome)},
                                          {"series", entries}});
    }
    const CheckedLimit& worst = gate.worst();
    const bool passed = gate.outcome() == GateOutcome::kPass;
    return Value::Object{{"verdict", name_of(gate.outcome())},
                         {"worst", passed ? Value() : entry_value(worst.limit, worst.worst())},
                         {"limits", limits}};
}

}  // namespace bc635
