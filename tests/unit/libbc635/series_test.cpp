#include <algorithm>

#include "libbc635/base/time.hpp"
#include "libbc635/result/pooling.hpp"
#include "libbc635/result/timeline.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {

TEST(Series, PercentilesHoldTheSampleOfASortedList) {
    std::mt19937_64 random(2);
    for (int round = 0; round < 100; ++round) {
        std::vector<std::int64_t> values = random_latencies(random, 1 + random() % 400);
        const Series series = series_of(values);
        std::ranges::sort(values);
        for (const std::uint32_t per_mille : {1, 500, 900, 990, 999, 1000}) {
            const std::int64_t sample = values.at((values.size() * per_mille + 999) / 1000 - 1);
            const auto [low, high] = series.percentile({per_mille * 1'000'000}).value();
            ASSERT_TRUE(values.front() <= low && low <= sample && sample <= high && high <= values.back()) << round;
            ASSERT_LE(high - low, std::max<std::int64_t>(sample / 100, 100));
        }
    }
}

TEST(Series, MergingPartsEqualsMeasuringTheWhole) {
    std::mt19937_64 random(3);
    Series merged;
    std::vector<std::int64_t> values;
    for (const std::size_t size : {0, 300, 1, 0, 40}) {
        const std::vector<std::int64_t> part = random_latencies(random, size);
        merged.merge(series_of(part));
        values.insert(values.end(), part.begin(), part.end());
    }
    long double sum = 0;
    long double squares = 0;
    for (const long double value : values) {
        sum += value;
        squares += value * value;
    }
    const long double mean = sum / values.size();
    EXPECT_TRUE(merged.histogram == series_of(values).histogram);
    EXPECT_EQ(merged.min_ns, std::ranges::min(values));
    EXPECT_EQ(merged.max_ns, std::ranges::max(values));
    EXPECT_NEAR(merged.mean_ns.value(), mean, 0.01);
    EXPECT_NEAR(merged.stddev_ns.value(), std::sqrt(squares / values.size() - mean * mean), 0.01);
}

TEST(Series, AFigureThatOneSideLacksBecomesUnknown) {
    Series series = series_of({5000});
    series.merge({.histogram = histogram_of({{6000, 7000, 1}}), .min_ns = 6000});
    EXPECT_EQ(series.min_ns, 5000);
    EXPECT_FALSE(series.max_ns || series.mean_ns || series.stddev_ns);
    EXPECT_TRUE((maximum_of(series) == Interval{6000, 7000}));
}

TEST(Series, CountsPastThirtyTwoBits) {
    Series series{.histogram = histogram_of({{100, 200, 3'000'000'000}, {900, 1000, 3'000'000'001}})};
    series.merge(Series(series));
    EXPECT_EQ(series.count(), 12'000'000'002U);
    EXPECT_TRUE((series.percentile({500'000'000}) == Interval{900, 1000}));
    EXPECT_TRUE(result_from_value(parse_json(to_json(to_value(Result{.series = {series}})))).series.at(0) == series);
}

TEST(Series, OverflowsCountInPercentiles) {
    Series series{.histogram = histogram_of({{1000, 2000, 98}, {100'000, kUnbounded, 2}})};
    EXPECT_TRUE((series.percentile({990'000'000}) == Interval{100'000, kUnbounded}));
    series.max_ns = 108'000;
    EXPECT_TRUE((series.percentile({990'000'000}) == Interval{100'000, 108'000}));
    EXPECT_FALSE(Series().percentile({500'000'000}));
}

TEST(Series, AStallCountsOnceAndItsMissedAlarmsCountApart) {
    Series series = series_of(std::vector<std::int64_t>(90, 5000));
    series.add_sample(9'500'000);
    for (std::int64_t late_ns = 8'500'000; late_ns > 0; late_ns -= kMillisecond) {
        series.missed_histogram.add_sample(late_ns);
        ++series.missed;
    }
    EXPECT_TRUE((series.percentile({950'000'000}) == Interval{5000, 5100}));
    EXPECT_TRUE((series.percentile_with_missed({950'000'000}) == Interval{4'500'000, 4'501'000}));
}

TEST(Pooling, AddsCpusButNeverStages) {
    std::vector<Series> series{series_of({1000}), series_of({9000}), series_of({2000, 3000})};
    series[0].cpu = 0;
    series[1].stage = "irq";
    series[2].cpu = 5;
    const std::vector<Pool> pools = pool_cpus(series);
    ASSERT_EQ(pools.size(), 2U);
    EXPECT_EQ(pools[0].all.count(), 3U);
    EXPECT_FALSE(pools[0].all.cpu);
    EXPECT_EQ(pools[0].worst().cpu, 5);
}

TEST(Timeline, CoarsensWithoutLosingSamplesOrTheWorst) {
    std::vector<TimelineSlot> timeline;
    for (std::int64_t second = 0; second < 5000; ++second) {
        merge_timeline(timeline, {{second * kSecond, kSecond, 10, second == 1234 ? 999 : 5}});
    }
    std::uint64_t count = 0;
    for (const TimelineSlot& slot : timeline) {
        count += slot.count;
        const std::int64_t into_slot_ns = 1234 * kSecond - slot.start_unix_ns;
        EXPECT_EQ(slot.max_ns, into_slot_ns >= 0 && into_slot_ns < slot.length_ns ? 999 : 5);
    }
    EXPECT_EQ(count, 50'000U);
    EXPECT_LE(timeline.size(), 512U);
}

}  // namespace bc635::samples
