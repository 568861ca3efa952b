#include "engine/measure/recorder.hpp"

#include <gtest/gtest.h>

#include <random>
#include <thread>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

TEST(Recorder, EverySnapshotIsWholeAndNoSampleIsLostWhileTheWriterRuns) {
    constexpr std::uint64_t kSamples = 200'000;
    Recorder recorder(1, 1000);
    std::atomic<bool> done{false};
    std::thread writer([&] {
        for (std::uint64_t i = 0; i < kSamples; ++i) {
            recorder.sample(0, 2500, 2);
        }
        done = true;
    });
    std::uint64_t total = 0;
    for (bool last = false; !last;) {
        last = done;
        const Series part = recorder.collect().stages.at(0);
        EXPECT_EQ(part.missed, 2 * part.count());
        EXPECT_EQ(part.missed_histogram.count(), part.missed);
        total += part.count();
    }
    writer.join();
    EXPECT_EQ(total, kSamples);
}

TEST(Recorder, LostAlarmsAreMissedAtEveryStageAndInventNoSample) {
    Recorder recorder(2, kMillisecond);
    recorder.lose(Loss::kUnarmed, 2);
    recorder.lose(Loss::kOverrun, 3);
    recorder.lose(Loss::kFault, 5'000'000'000);
    for (const Series& series : recorder.collect().stages) {
        EXPECT_EQ(series.missed, 5'000'000'005U);
        EXPECT_EQ(series.unarmed, 2U);
        EXPECT_EQ(series.overruns, 3U);
        EXPECT_EQ(series.count() + series.missed_histogram.count(), 0U);
    }
}

TEST(Recorder, MissedAlarmsLandWhereAddingThemOneByOneWouldPutThem) {
    std::mt19937_64 random(635);
    for (int round = 0; round < 30; ++round) {
        const auto period_ns = static_cast<std::int64_t>(10'000 + random() % 3'000'000);
        const auto latency_ns = static_cast<std::int64_t>(random() % (2000 * period_ns));
        Recorder recorder(1, period_ns);
        recorder.sample(0, latency_ns, latency_ns / period_ns);
        Histogram expected;
        for (std::int64_t late_ns = latency_ns % period_ns; late_ns < latency_ns; late_ns += period_ns) {
            expected.add_sample(late_ns);
        }
        EXPECT_TRUE(recorder.collect().stages.at(0).missed_histogram == expected) << period_ns << ' ' << latency_ns;
    }
}

TEST(Recorder, AStallInProgressIsShownApartAndRecordedOnceWhenItEnds) {
    Recorder recorder(2, kMillisecond);
    const std::int64_t looked_ns = now_ns(CLOCK_MONOTONIC);
    recorder.expect({CLOCK_MONOTONIC, looked_ns - 300'500'000});
    EXPECT_EQ(recorder.collect(looked_ns).stages.at(1), Series{});
    const std::vector<Series> stall = recorder.overdue();
    ASSERT_EQ(stall.size(), 2U);
    EXPECT_EQ(stall[1].count(), 1U);
    EXPECT_LE(stall[1].max_ns, 300'500'000);
    EXPECT_EQ(stall[1].missed_histogram.count(), stall[1].max_ns.value_or(0) / kMillisecond);
    EXPECT_EQ(stall[0].count(), 0U);
    EXPECT_EQ(stall[0].missed, 1 + stall[1].missed);

    recorder.sample(1, 300'500'000, 300, {CLOCK_MONOTONIC, looked_ns});
    EXPECT_EQ(recorder.collect(looked_ns).stages.at(1).missed, 300U);
    EXPECT_TRUE(recorder.overdue().empty());
}

TEST(Recorder, NothingIsOverdueThatIsLostOrBeyondTheLimit) {
    const std::int64_t looked_ns = now_ns(CLOCK_MONOTONIC);
    for (const auto& [limit, lost] : {std::pair(10'000, 1000), std::pair(10, 10)}) {
        Recorder recorder(1, kMillisecond, limit);
        recorder.expect({CLOCK_MONOTONIC, looked_ns - kSecond});
        recorder.lose(Loss::kFault, lost);
        recorder.collect(looked_ns);
        EXPECT_EQ(recorder.overdue_ns(), 0);
    }
}

}  // namespace
}  // namespace bc635
