#include "daemon/measuring/stall_watch.hpp"

#include <gtest/gtest.h>

namespace bc635::daemon {
namespace {

TEST(StallWatch, ASamplerIsStalledWhenItsAlarmIsOverdueByMoreThanTheGrace) {
    for (const std::int64_t period_s : {1, 3600}) {
        StallWatch watch(period_s * kSecond, 0);
        for (std::int64_t second = 1; second <= period_s + 3; ++second) {
            watch.look(0, second * kSecond);
            ASSERT_FALSE(watch.stalled()) << second;
        }
        watch.look(0, (period_s + 4) * kSecond);
        EXPECT_TRUE(watch.stalled());
        watch.look(1, (period_s + 5) * kSecond);
        EXPECT_FALSE(watch.stalled());
    }
}

TEST(StallWatch, WaitsThatEndWithoutAnAlarmAreSignsOfLife) {
    StallWatch watch(kMillisecond, 0);
    for (std::int64_t time_ms = 0; time_ms < 60'000; time_ms += 20) {
        watch.look(time_ms / 1250, time_ms * kMillisecond);
        ASSERT_FALSE(watch.stalled()) << time_ms;
    }
}

TEST(StallWatch, AStopOfTheWholeProcessIsNotBlamedOnTheSampler) {
    StallWatch watch(kMillisecond, 0);
    watch.look(5, kSecond);
    watch.look(5, kHour);
    EXPECT_FALSE(watch.stalled());
}

}  // namespace
}  // namespace bc635::daemon
