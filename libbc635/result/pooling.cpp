#include "libbc635/result/pooling.hpp"

#include <algorithm>

#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {

const Series& Pool::worst() const {
    return **std::ranges::max_element(parts, {}, [](const Series* part) {
        const Interval maximum = maximum_of(*part).value_or(Interval{-kUnbounded, -kUnbounded});
        return std::pair(maximum.high_ns, maximum.low_ns);
    });
}

std::vector<Pool> pool_cpus(std::span<const Series> series) {
    std::vector<Pool> pools;
    for (const Series& part : series) {
        const auto pool = std::ranges::find_if(
            pools, [&](const Pool& known) { return known.all.name == part.name && known.all.stage == part.stage; });
        if (pool == pools.end()) {
            pools.push_back({part, {&part}});
        } else {
            pool->all.merge(part);
            pool->all.cpu.reset();
            pool->parts.push_back(&part);
        }
    }
    return pools;
}

std::optional<Interval> minimum_of(const Series& series) {
    return series.min_ns ? Interval{*series.min_ns, *series.min_ns} : series.histogram.at_rank(1);
}

std::optional<Interval> maximum_of(const Series& series) {
    return series.max_ns ? Interval{*series.max_ns, *series.max_ns} : series.histogram.at_rank(series.count());
}

std::optional<Interval> latest_of(const Series& series) {
    const auto worst = maximum_of(series);
    const auto missed = series.missed_histogram.at_rank(series.missed_histogram.count());
    return missed && worst && missed->low_ns > worst->high_ns ? missed : worst;
}

Interval within_extremes(Interval bucket, std::int64_t min_ns, std::int64_t max_ns) {
    // No sample of a bucket reaches its high edge, so a minimum there was rounded up, as by oslat, and bounds nothing.
    const std::int64_t low_ns = min_ns < bucket.high_ns ? std::max(min_ns, bucket.low_ns) : bucket.low_ns;
    return {low_ns, std::clamp(max_ns, low_ns, bucket.high_ns)};
}

Histogram with_missed(const Series& series) {
    Histogram all = series.histogram;
    all.merge(series.missed_histogram);
    return all;
}

std::uint64_t lost_alarms(const Series& series) {
    return series.missed - std::min(series.missed, series.missed_histogram.count());
}

std::string_view counted_things(const Result& result) {
    return result.kind == "packets" || result.kind == "arrivals" ? "packets" : "alarms";
}

std::optional<std::string> measuring_tool(const Result& result) {
    if (result.source != "import") {
        return std::string(kOwnTool);
    }
    return condition::kTool(result.conditions);
}

bool knows_missed(const Result& result) {
    return measuring_tool(result) == kOwnTool ||
           std::ranges::any_of(result.series, [](const Series& series) { return series.missed > 0; });
}

bool has_wrong_due_times(const Result& result, const Series& series) {
    return result.source == kLoopSource && series.early > series.count() / 2;
}

std::string series_title(const Series& series) {
    return series.stage == "unknown" ? series.name : series.name + ":" + series.stage;
}

}  // namespace bc635
