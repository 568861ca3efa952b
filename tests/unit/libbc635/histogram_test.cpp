#include <algorithm>

#include "libbc635/result/bucket_layout.hpp"
#include "tests/unit/samples.hpp"

namespace bc635::samples {

TEST(BucketLayout, KeepsThePromisedWidthsWithoutGaps) {
    std::int64_t reached_ns = 0;
    for (std::size_t index = 1; index + 1 < bucket_layout::kSize; ++index) {
        const auto [low, high, count] = bucket_layout::bucket_at(index, 1);
        const std::int64_t widest = low < 100'000 ? 100 : low < 10'000'000 ? 1000 : low / 100;
        const bool nests = low / 1000 == (high - 1) / 1000 || (low % 1000 == 0 && high % 1000 == 0);
        ASSERT_TRUE(low == reached_ns && high - low <= widest && nests) << low << " to " << high;
        ASSERT_TRUE(bucket_layout::index_of(low) == index && bucket_layout::index_of(high - 1) == index) << low;
        reached_ns = high;
    }
}

TEST(Histogram, ClipsNoSample) {
    const Histogram histogram = series_of({-350, -20, kUnbounded - 1}).histogram;
    EXPECT_TRUE(histogram == histogram_of({{-350, 0, 2}, {1'000'000'000'000'000'000, kUnbounded, 1}}));
}

TEST(Histogram, JoinsOverlappingBucketsAndKeepsNeighboursApart) {
    const Histogram histogram = histogram_of({{30, 40, 1}, {0, 10, 2}, {10, 20, 4}, {40, 50, 8}, {15, 35, 16}});
    EXPECT_TRUE((histogram.buckets() == std::vector<Bucket>{{0, 10, 2}, {10, 40, 21}, {40, 50, 8}}));
}

TEST(Histogram, RefusesABucketWithoutWidthAndTooManySamples) {
    EXPECT_TRUE(refuses([] { histogram_of({{5, 5, 1}}); }, "low edge"));
    Histogram full = histogram_of({{0, 1, kUnbounded}});
    EXPECT_TRUE(refuses([&] { full.add_sample(7); }, "at most"));
    EXPECT_TRUE(refuses([&] { full.merge(histogram_of({{0, 1, 1}})); }, "at most"));
    EXPECT_TRUE(full == histogram_of({{0, 1, kUnbounded}}));
}

TEST(Histogram, RanksAreExactForHugeCounts) {
    EXPECT_EQ(rank_of({500'000'000}, 3), 2U);
    EXPECT_EQ(rank_of({999'000'000}, 1000), 999U);
    EXPECT_EQ(rank_of({999'000'000}, 1001), 1000U);
    EXPECT_EQ(rank_of({0}, 5), 1U);
    EXPECT_EQ(rank_of({999'900'000}, 9'000'000'000'000'000'001), 8'999'100'000'000'000'001U);
}

TEST(Histogram, RebucketingWidensARowRatherThanSplitABucket) {
    const Histogram fine = histogram_of({{-5, 0, 1}, {1, 2, 2}, {8, 9, 4}, {18, 22, 8}, {25, 26, 16}, {50, 60, 32}});
    const std::vector<std::int64_t> edges{0, 10, 20, 30};
    EXPECT_TRUE(fine.rebucket(edges) == histogram_of({{-5, 0, 1}, {0, 10, 6}, {10, 30, 24}, {50, 60, 32}}));
}

TEST(Histogram, RebucketingAgreesWithCountingTheSamples) {
    std::mt19937_64 random(1);
    const std::vector<std::int64_t> values = random_latencies(random, 2000);
    const std::vector<std::int64_t> edges{0, 1000, 7000, 250'000, 10'000'000, 20'000'000'000};
    const Histogram coarse = series_of(values).histogram.rebucket(edges);
    ASSERT_EQ(coarse.buckets().size(), edges.size() - 1);
    for (const Bucket& row : coarse.buckets()) {
        const auto inside = [&](std::int64_t value) { return value >= row.low_ns && value < row.high_ns; };
        EXPECT_EQ(row.count, static_cast<std::uint64_t>(std::ranges::count_if(values, inside)));
    }
}

}  // namespace bc635::samples
