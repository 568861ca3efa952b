#include <algorithm>

#include "analysis/views/figures.hpp"
#include "analysis/views/layout.hpp"
#include "analysis/views/result_text.hpp"
#include "analysis/views/rounds_text.hpp"
#include "analysis/views/spike_text.hpp"
#include "libbc635/formats/load.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {

TEST(Figures, NoFallIsRoundedToAHundredPercent) {
    const Contest contest;
    Judgement judgement;
    RankEstimate& estimate = judgement.changes.emplace_back(bc635::Change{.contest = &contest}).estimate;
    estimate.shift = -0.9967;
    estimate.low = -0.9996;
    estimate.high = -0.984;
    const TableRow row = change_rows(judgement, contest).at(1);
    EXPECT_EQ(row.at(3), "-99.7%");
    EXPECT_EQ(row.at(4), "-99.96 to -98%");
}

TEST(Causes, ThatTheKernelDidNotSeeGoByTheirNamesAlone) {
    EXPECT_EQ(cause_title({"unseen", "firmware or hypervisor"}), "firmware or hypervisor");
    EXPECT_EQ(cause_title({"irq", "eth1"}), "irq: eth1");
}

TEST(Figures, ShowBothEdgesOrALowerBound) {
    EXPECT_EQ(format_interval(Interval{6000, 7000}), "6-7us");
    EXPECT_EQ(format_interval(Interval{7123, 7123}), "7.123us");
    EXPECT_EQ(format_interval(Interval{300'000'000, 302'000'000}), "300-302ms");
    EXPECT_EQ(format_interval(Interval{-200, 0}), "-0.2 to 0us");
    EXPECT_EQ(format_interval(Interval{250'000, kUnbounded}), ">=250us");
    EXPECT_EQ(format_shift(Interval{-1000, 4500}), "-1 to +4.5us");
    EXPECT_EQ(format_shift(Interval{4000, kUnbounded}), ">=+4us");
    EXPECT_EQ(condition_text("period_ns", 1e9), "1s");
}

TEST(Rows, BarsAreLogarithmic) {
    EXPECT_EQ(log_bar(0, 1'000'000, 31).size(), 0U);
    EXPECT_EQ(log_bar(1, 1'000'000, 31).size(), 1U);
    EXPECT_EQ(log_bar(1000, 1'000'000, 31).size(), 16U);
    EXPECT_EQ(log_bar(1'000'000, 1'000'000, 31).size(), 31U);
}

TEST(Rows, TheTailWidensBeforeTheBody) {
    Histogram histogram = histogram_of({{5000, 5100, 50'000}, {6000, 6100, 500'000}, {7000, 7100, 50'000}});
    for (std::int64_t ns = 8000; ns < 2'000'000; ns += 3000) {
        histogram.add_sample(ns);
    }
    const std::vector<Bucket> rows = choose_rows(histogram, RowScale::kFitted, 24).buckets();
    EXPECT_LE(rows.size(), 24U);
    EXPECT_TRUE((rows.at(1) == Bucket{6000, 7000, 500'000}));
}

TEST(Rows, AWideBucketSwallowsNoNeighbour) {
    const Histogram histogram = histogram_of({{10'000, 11'000, 1}, {15'000, 25'000, 2}, {60'000, kUnbounded, 4}});
    EXPECT_TRUE(choose_rows(histogram, RowScale::kLog, 0) ==
                histogram_of({{10'000, 15'000, 1}, {15'000, 25'000, 2}, {60'000, kUnbounded, 4}}));
}

TEST(Rows, EveryPrintedRowHoldsExactlyItsSamples) {
    std::mt19937_64 random(9);
    for (int round = 0; round < 40; ++round) {
        std::vector<std::int64_t> values = random_latencies(random, 1 + random() % 300);
        values.push_back(-static_cast<std::int64_t>(random() % 3000));
        const auto scale = static_cast<RowScale>(round % 4);
        const Result printed = parse_result(format_result({.series = {series_of(values)}}, {scale}));
        const Histogram& rows = printed.series.at(0).histogram;
        ASSERT_EQ(rows.count(), values.size());
        ASSERT_TRUE(scale != RowScale::kFitted || rows.buckets().size() <= 24) << rows.buckets().size();
        for (const Bucket& row : rows.buckets()) {
            const auto in_row = [&](std::int64_t value) { return row.low_ns <= value && value < row.high_ns; };
            ASSERT_EQ(std::ranges::count_if(values, in_row), static_cast<std::ptrdiff_t>(row.count)) << row.low_ns;
        }
    }
}

}  // namespace bc635::samples
