#include "libbc635/judge/verdict.hpp"

#include "tests/unit/samples.hpp"

namespace bc635::samples {
namespace {

/// 98% of the samples at one latency, and the rest at another.
Series body_and_tail(std::int64_t body_ns, std::int64_t tail_ns, std::uint64_t count = 1'000'000) {
    return {.histogram =
                histogram_of({{body_ns, body_ns + 100, count - count / 50}, {tail_ns, tail_ns + 100, count / 50}})};
}

std::string_view verdict_of(const Series& baseline, const Series& candidate) {
    return name_of(judge(baseline, candidate).verdict);
}

}  // namespace

TEST(Verdict, GoesBySizeAndNotBySignificance) {
    const Series usual = body_and_tail(20'000, 60'000);
    EXPECT_EQ(verdict_of(usual, body_and_tail(21'000, 64'000)), "same");
    EXPECT_EQ(verdict_of(usual, body_and_tail(22'000, 60'000)), "same");
    EXPECT_EQ(verdict_of(usual, body_and_tail(22'500, 60'000)), "worse");
    EXPECT_EQ(verdict_of(usual, body_and_tail(20'000, 90'000)), "worse");
    EXPECT_EQ(verdict_of(usual, body_and_tail(15'000, 60'000)), "better");
    EXPECT_EQ(verdict_of(usual, body_and_tail(15'000, 90'000)), "mixed");
    EXPECT_EQ(verdict_of(body_and_tail(2000, 9000), body_and_tail(2800, 9000)), "worse");
}

TEST(Verdict, NeedsEnoughSamples) {
    EXPECT_EQ(verdict_of(body_and_tail(5000, 9000, 99), body_and_tail(50'000, 90'000)), "inconclusive");
    EXPECT_EQ(verdict_of(body_and_tail(5000, 9000, 100), body_and_tail(50'000, 90'000)), "worse");
    EXPECT_EQ(verdict_of(body_and_tail(5000, 9000, 999), body_and_tail(5000, 9000)), "inconclusive");
    EXPECT_EQ(verdict_of(body_and_tail(5000, 9000, 1000), body_and_tail(5000, 9000)), "same");
    EXPECT_EQ(verdict_of({}, {}), "inconclusive");
}

TEST(Verdict, NeedsNarrowEnoughBuckets) {
    const Series coarse{.histogram = histogram_of({{10'000, 50'000, 100'000}})};
    EXPECT_TRUE(contains(judge(coarse, body_and_tail(20'000, 30'000)).reason, "too wide"));
    EXPECT_EQ(verdict_of(coarse, coarse), "inconclusive");
    EXPECT_EQ(verdict_of(coarse, body_and_tail(60'000, 70'000)), "worse");
}

TEST(Verdict, OverflowsCanProveWorseButNeverBetter) {
    const Series overflowing{.histogram = histogram_of({{5000, 6000, 98'000}, {40'000, kUnbounded, 2000}})};
    EXPECT_EQ(verdict_of(body_and_tail(5500, 20'000), overflowing), "worse");
    EXPECT_EQ(verdict_of(body_and_tail(20'000, 60'000), overflowing), "inconclusive");
}

TEST(Verdict, CountsMissedAlarms) {
    const Series usual = body_and_tail(20'000, 60'000, 3000);
    Series stalled = usual;
    stalled.histogram.add_sample(300'000'000);
    EXPECT_EQ(verdict_of(usual, stalled), "same");
    EXPECT_TRUE(contains(judge(usual, stalled).reason, "the maximum more than doubled"));
    for (stalled.missed = 0; stalled.missed < 299; ++stalled.missed) {
        stalled.missed_histogram.add_sample(static_cast<std::int64_t>(stalled.missed + 1) * 1'000'000);
    }
    EXPECT_EQ(verdict_of(usual, stalled), "worse");

    Series lossy = body_and_tail(10'000, 30'000, 3000);
    lossy.missed = lossy.overruns = 100;
    EXPECT_EQ(verdict_of(usual, lossy), "inconclusive");
}

TEST(Verdict, SeldomFindsAChangeBetweenTwoDrawsOfOneDistribution) {
    std::mt19937_64 random(10);
    std::lognormal_distribution<double> latency(10, 1);
    const auto draw = [&] {
        Series series;
        while (series.count() < 2000) {
            series.histogram.add_sample(std::llround(latency(random)));
        }
        return series;
    };
    int changes = 0;
    for (int round = 0; round < 100; ++round) {
        const Series baseline = draw();
        const std::string_view verdict = verdict_of(baseline, draw());
        changes += verdict != "same" && verdict != "inconclusive" ? 1 : 0;
    }
    EXPECT_LE(changes, 5);
}

}  // namespace bc635::samples
