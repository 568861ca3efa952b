#include "libbc635/judge/noise.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// How long the series' CPUs were watched for gaps; nothing if they were not.
std::optional<double> time_watched_ns(const Result& result, const Series& series) {
    const Value* figures = &result.figures;
    if (const Value& cpus = result.figures["cpus"]; series.cpu && cpus.is_array()) {
        for (const Value& row : cpus.items()) {
            figures = row["cpu"] == Value(series.cpu) ? &row : figures;
        }
    }
    const Value& observed = (*figures)["observed_ns"];
    const bool watched = series.stage == "gap" && observed.is_number() && observed.as_number() > 0;
    return watched ? std::optional(observed.as_number()) : std::nullopt;
}

struct TimeLost {
    double percent = 0;
    double deviation = 0;  ///< From run to run, if gaps come at random. One long gap makes it as large as the loss.
};

std::optional<TimeLost> time_lost(const Side& side) {
    const std::optional<double> watched_ns = time_watched_ns(side.run->result, side.series);
    const auto gaps = static_cast<double>(side.series.count());
    if (!watched_ns || (gaps > 0 && !side.series.mean_ns)) {
        return std::nullopt;
    }
    const double mean_ns = side.series.mean_ns.value_or(0);
    const double typical_ns = std::hypot(mean_ns, side.series.stddev_ns.value_or(0));
    return TimeLost{100 * gaps * mean_ns / *watched_ns, 100 * std::sqrt(gaps) * typical_ns / *watched_ns};
}

}  // namespace

void judge_by_time_lost(Comparison& comparison) {
    const std::optional<TimeLost> before = time_lost(comparison.baseline);
    const std::optional<TimeLost> after = time_lost(comparison.candidate);
    if (!before || !after) {
        return;
    }
    const double rise = after->percent - before->percent;
    if (std::abs(rise) <= std::min(before->percent, after->percent) / 10) {
        return;
    }
    Judgement& judgement = comparison.judgement;
    const bool gaps_are_longer = judgement.verdict == Verdict::kWorse || judgement.verdict == Verdict::kMixed;
    const std::string change = fmt::format("the time lost {} from {}% to {}%", rise > 0 ? "rose" : "fell",
                                           format_decimal(before->percent, 4), format_decimal(after->percent, 4));
    if (std::abs(rise) > 2 * std::hypot(before->deviation, after->deviation)) {
        judgement.verdict = rise > 0 ? Verdict::kWorse : gaps_are_longer ? Verdict::kMixed : Verdict::kBetter;
        judgement.reason = gaps_are_longer ? fmt::format("{}; the gaps are {}", change, judgement.reason) : change;
    } else if (!gaps_are_longer) {
        judgement.verdict = Verdict::kInconclusive;
        judgement.reason = change + ", which may be chance; measure for longer";
    }
}

std::optional<Interval> unnoticed_gaps(const Result& result, const Series& series) {
    const Value& threshold = result.conditions["threshold_ns"];
    const bool quiet = series.count() == 0 && threshold.is_integer() && threshold.as_integer() > 0;
    return quiet && time_watched_ns(result, series) ? std::optional(Interval{0, threshold.as_integer()}) : std::nullopt;
}

}  // namespace bc635
