#include "engine/measure/tally.hpp"

#include <gtest/gtest.h>

#include <chrono>
#include <memory>
#include <thread>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

TEST(TallyTimeline, SamplesOfTwoSecondsInOneDrainKeepTheirOwnSeconds) {
    const auto tally = std::make_unique<Tally>();
    tally->add_sample(9000);
    std::this_thread::sleep_until(std::chrono::ceil<std::chrono::seconds>(std::chrono::system_clock::now()) +
                                  std::chrono::milliseconds(30));
    tally->add_sample(5000);
    const Series series = tally->drain();
    ASSERT_EQ(series.timeline.size(), 2U);
    EXPECT_EQ(series.timeline[0].max_ns, 9000);
    EXPECT_EQ(series.timeline[1].max_ns, 5000);
}

TEST(TallyTimeline, HasNoFalseGapHoweverSeldomItIsDrained) {
    constexpr std::int64_t kPeriodNs = 20 * kMillisecond;
    constexpr std::int64_t kStartNs = 1'769'850'112 * kSecond;  // On the grid of every slot of up to 256 s.
    const auto latency_of = [](std::int64_t alarm) { return 1000 + alarm * 7919 % 10'007; };
    for (const std::int64_t alarms_in_drain : {7, 51, 260, 5000}) {
        const auto tally = std::make_unique<Tally>();
        Series run;
        for (std::int64_t alarm = 0; alarm < 512 * kSecond / kPeriodNs; ++alarm) {
            tally->add_sample(latency_of(alarm), kStartNs + alarm * kPeriodNs);
            if (alarm % alarms_in_drain == 0) {
                run.merge(tally->drain());
            }
        }
        run.merge(tally->drain());
        const std::int64_t length_ns = alarms_in_drain == 5000 ? 8 * kSecond : kSecond;
        std::vector<TimelineSlot> expected;
        for (std::int64_t alarm = 0; alarm < 512 * kSecond / kPeriodNs; ++alarm) {
            if (alarm * kPeriodNs % length_ns == 0) {
                expected.push_back({kStartNs + alarm * kPeriodNs, length_ns});
            }
            ++expected.back().count;
            expected.back().max_ns = std::max(expected.back().max_ns, latency_of(alarm));
        }
        EXPECT_EQ(run.timeline, expected) << alarms_in_drain;
    }
}

}  // namespace
}  // namespace bc635
