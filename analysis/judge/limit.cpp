#include "analysis/judge/limit.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

using Figure = GateLimit::Figure;

constexpr std::int64_t kWholeShare = 1'000'000'000;

std::int64_t billionths(double percent) {
    return std::llround(percent * (kWholeShare / 100.0));
}

std::string usual_figure_name(std::string_view typed) {
    const std::string name = lower_case(trim(typed));
    return name == "maximum" ? "max" : name == "avg" || name == "average" ? "mean" : name == "median" ? "p50" : name;
}

void read_figure(GateLimit& limit) {
    const std::string_view name = limit.name;
    const double percent = name.starts_with('p') ? to_number(name.substr(1)).value_or(0) : 0;
    if (name == "max" || name == "mean" || name == "missed") {
        limit.figure = name == "max" ? Figure::kMaximum : name == "mean" ? Figure::kMean : Figure::kMissed;
    } else if (percent > 0 && percent < 1) {
        // Read as a percentage, a fraction would let nearly any result pass.
        throw bad_input("{} is ambiguous: percentiles count from p1 to p100, so for that fraction write p{}",
                        quote(name), format_decimal(percent * 100, 7));
    } else if (percent >= 1 && percent <= 100) {
        limit.figure = Figure::kPercentile;
        limit.quantile = {static_cast<std::uint32_t>(billionths(percent))};
    } else {
        throw bad_input("unknown figure {}; give max, mean, missed or a percentile up to p100, such as p99.9",
                        quote(name));
    }
}

void read_amount(GateLimit& limit, std::string_view text, LimitOn subject) {
    const bool counts = limit.figure == Figure::kMissed;
    limit.is_share = text.ends_with('%');
    if (!limit.is_share) {
        limit.amount = counts ? parse_integer(text, 0, kLargestValueNs) : parse_duration(text, 0, 3650 * kDay);
    } else if (counts || subject == LimitOn::kRise) {
        limit.amount = billionths(parse_number(trim(text.substr(0, text.size() - 1)), 0, counts ? 100 : 1e6));
    } else {
        throw bad_input("give a duration, such as {}=50us; a percentage is for compare --max-regression", limit.name);
    }
}

GateLimit parse_limit(std::string_view text, LimitOn subject) {
    const std::vector<std::string_view> sides = split(text, '=');
    if (sides.size() != 2) {
        throw bad_input("{} is not FIGURE=VALUE; give, for example, {} or missed=0", quote(text),
                        subject == LimitOn::kRise ? "p99=10%, max=20us" : "p99=50us, max=1ms");
    }
    GateLimit limit{.text = std::string(text), .name = usual_figure_name(sides[0])};
    read_figure(limit);
    with_context(limit.name, [&] { read_amount(limit, trim(sides[1]), subject); });
    return limit;
}

/// The lost alarms may all have been prompt, or all later than any sample.
Interval percentile_with_lost(const Series& series, Quantile quantile, std::uint64_t lost) {
    const Histogram known = with_missed(series);
    const std::uint64_t rank = rank_of(quantile, known.count() + lost);
    const auto highest = known.at_rank(rank);
    return {rank > lost ? known.at_rank(rank - lost).value().low_ns
                        : std::min<std::int64_t>(known.buckets().front().low_ns, 0),
            highest ? std::min(highest->high_ns, latest_of(series)->high_ns) : kUnbounded};
}

Interval mean_with_missed(const Series& series, std::uint64_t lost) {
    const std::int64_t worst_ns = latest_of(series)->high_ns;
    long double low = series.mean_ns.value_or(0) * static_cast<long double>(series.count());
    long double high = low;
    bool bounded = lost == 0;
    const auto add_edges = [&](const Histogram& histogram) {
        for (const Bucket& bucket : histogram.buckets()) {
            const std::int64_t top_ns = std::clamp(worst_ns, bucket.low_ns, bucket.high_ns);
            low += static_cast<long double>(bucket.low_ns) * bucket.count;
            high += static_cast<long double>(top_ns) * bucket.count;
            bounded = bounded && top_ns != kUnbounded;
        }
    };
    add_edges(series.missed_histogram);
    if (!series.mean_ns) {
        add_edges(series.histogram);
    }
    const auto mean = [&](long double sum) -> std::int64_t {
        const auto due = static_cast<long double>(series.count() + series.missed);
        return std::llround(std::clamp<long double>(sum / due, -kLargestValueNs, kLargestValueNs));
    };
    return {mean(low), bounded ? mean(high) : kUnbounded};
}

/// A summary states its maximum, and perhaps its mean.
KnownFigure figure_of_summary(const GateLimit& limit, const Series& series, std::string_view things) {
    if (limit.figure == Figure::kPercentile) {
        return {std::nullopt, "the file is a summary, which has no percentiles; limit its max or mean"};
    }
    const std::int64_t max_ns = series.max_ns.value_or(kUnbounded);
    if (limit.figure == Figure::kMaximum) {
        return {Interval{max_ns, max_ns}, ""};
    }
    if (series.mean_ns) {
        const std::int64_t mean_ns =
            std::llround(std::clamp<double>(*series.mean_ns, -kLargestValueNs, kLargestValueNs));
        return {Interval{mean_ns, series.missed > 0 ? kUnbounded : mean_ns},
                fmt::format("some {} had an unknown latency", things)};
    }
    return {Interval{series.min_ns.value_or(std::min<std::int64_t>(max_ns, 0)), max_ns}, "the file states no mean"};
}

Interval latency_figure(const GateLimit& limit, const Series& series, std::uint64_t lost) {
    if (limit.figure == Figure::kMean) {
        return mean_with_missed(series, lost);
    }
    if (limit.figure == Figure::kMaximum) {
        const Interval worst = latest_of(series).value();
        return {worst.low_ns, lost > 0 ? kUnbounded : worst.high_ns};
    }
    return lost > 0 ? percentile_with_lost(series, limit.quantile, lost)
                    : series.percentile_with_missed(limit.quantile).value();
}

}  // namespace

std::int64_t GateLimit::allowance(std::int64_t whole) const {
    const __int128_t share = static_cast<__int128_t>(whole) * amount / kWholeShare;
    return is_share ? static_cast<std::int64_t>(std::min<__int128_t>(share, kLargestValueNs)) : amount;
}

std::vector<GateLimit> parse_limits(std::string_view text, LimitOn subject) {
    return mapped(split(text, ','), [&](std::string_view one) { return parse_limit(trim(one), subject); });
}

KnownFigure figure_of(const GateLimit& limit, const Series& series, bool missed_is_known, std::string_view things) {
    const bool counts = limit.figure == Figure::kMissed;
    if (!series.has_samples() && !(counts && series.missed > 0)) {
        const auto missed = series.missed_histogram.at_rank(series.missed_histogram.count());
        const bool has_floor = missed && limit.figure == Figure::kMaximum;
        return {has_floor ? std::optional(Interval{missed->low_ns, kUnbounded}) : std::nullopt, "there are no samples"};
    }
    if (counts && limit.is_share && !series.is_counted() && series.missed > 0) {
        return {std::nullopt, fmt::format("the file does not count the {} that were due", things)};
    }
    if (counts) {
        const auto missed = static_cast<std::int64_t>(series.missed);
        return missed_is_known ? KnownFigure{Interval{missed, missed}, ""}
                               : KnownFigure{std::nullopt, fmt::format("the file does not count missed {}", things)};
    }
    if (!series.is_counted() || (series.detail == Series::Detail::kSummary && limit.figure == Figure::kPercentile)) {
        return figure_of_summary(limit, series, things);
    }
    // An import's stated maximum is not believed against a row above it.
    if (series.max_ns && *series.max_ns < series.histogram.buckets().back().low_ns) {
        Series rows_only = series;
        rows_only.max_ns.reset();
        return figure_of(limit, rows_only, missed_is_known, things);
    }
    const std::uint64_t lost = lost_alarms(series);
    const Interval range = latency_figure(limit, series, lost);
    if (lost > 0) {
        return {range, fmt::format("{} of the {} had an unknown latency", format_count(lost), things)};
    }
    return {range,
            range.high_ns == kUnbounded ? "the overflows have no upper bound" : "the buckets are too wide to tell"};
}

}  // namespace bc635
