#include "daemon/store/recent_past.hpp"

#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

/// A past with a clock of its own, and one sample in each part.
struct PastRig {
    RecentPast past;
    std::int64_t time_ns = 0;

    void measure(std::int64_t length_ns, std::int64_t latency_ns = 5000) {
        Result part{.started_unix_ns = time_ns, .duration_ns = length_ns, .series = {Series{}}};
        part.series[0].add_sample(latency_ns);
        part.series[0].timeline = {{time_ns / kSecond * kSecond, kSecond, 1, latency_ns}};
        past.add(part, time_ns += length_ns);
    }
    void repeat(std::int64_t total_ns, std::int64_t length_ns) {
        for (const std::int64_t end_ns = time_ns + total_ns; time_ns < end_ns;) {
            measure(length_ns);
        }
    }
    Result last(std::int64_t last_ns) const { return join_window({}, past.window(last_ns, time_ns), last_ns); }
};

TEST(RecentPast, AWindowCoversWhatWasAskedAndAtMostATenthMore) {
    PastRig rig;
    rig.repeat(26 * kHour, 2 * kMinute);
    rig.repeat(10 * kMinute, kSecond);
    for (const std::int64_t last_ns : {kSecond, 17 * kSecond, 5 * kMinute, kHour, 7 * kHour, kDay}) {
        const Result window = rig.last(last_ns);
        const std::int64_t covered_ns = window.duration_ns.value();
        EXPECT_GE(covered_ns, last_ns);
        EXPECT_LE(covered_ns, last_ns + last_ns / 10);
        EXPECT_EQ(window.started_unix_ns, rig.time_ns - covered_ns);
        const std::int64_t fine_ns = std::min(covered_ns, 10 * kMinute);
        EXPECT_EQ(static_cast<std::int64_t>(window.series.at(0).count()),
                  fine_ns / kSecond + (covered_ns - fine_ns) / (2 * kMinute));
        EXPECT_TRUE(window.warnings.empty());
    }
}

TEST(RecentPast, AMonthTakesNoMoreRoomThanTwoDaysAndHidesNothingRecent) {
    PastRig rig;
    rig.measure(kSecond, kSecond);
    rig.repeat(2 * kDay, 20 * kMinute);
    const std::size_t bytes = rig.past.bytes();
    rig.repeat(28 * kDay, 20 * kMinute);
    EXPECT_LE(rig.past.bytes(), bytes + bytes / 5);
    rig.measure(kSecond, kMillisecond);
    rig.repeat(2 * kMinute, 20 * kMillisecond);
    EXPECT_LE(rig.past.slice_count(), 200U);
    EXPECT_EQ(rig.last(kMinute).series.at(0).max_ns, 5000);
    EXPECT_EQ(rig.last(3 * kMinute).series.at(0).max_ns, kMillisecond);
    EXPECT_EQ(rig.last(kDay).series.at(0).max_ns, kMillisecond);
}

TEST(RecentPast, LosesNoBucketByPacking) {
    PastRig rig;
    Series whole;
    for (std::int64_t latency_ns = -700; latency_ns < 1000 * kDay; latency_ns += 100 + std::abs(latency_ns) / 8) {
        Result part{.duration_ns = kSecond, .series = {Series{.missed = 300}}};
        part.series[0].add_sample(latency_ns);
        part.series[0].missed_histogram.add({1000, 1100, 300});
        whole.merge(part.series[0]);
        rig.past.add(part, rig.time_ns += kSecond);
    }
    const Series joined = rig.last(kDay).series.at(0);
    EXPECT_EQ(joined.histogram, whole.histogram);
    EXPECT_EQ(joined.missed_histogram, whole.missed_histogram);
    EXPECT_EQ(joined.missed, whole.missed);
    EXPECT_EQ(joined.min_ns, -700);
}

TEST(RecentPast, SaysSoWhenASuspendOrANewRunCutsItShort) {
    PastRig rig;
    rig.measure(100 * kMillisecond, kSecond);
    rig.time_ns += kHour;
    rig.repeat(10 * kSecond, 100 * kMillisecond);
    EXPECT_EQ(rig.last(kMinute).series.at(0).max_ns, 5000);
    EXPECT_NE(rig.last(kMinute).warnings.at(0).find("only 10s of the last 1m"), std::string::npos);
    rig.past.seal();
    rig.measure(50 * kMillisecond);
    rig.past.keep_only(50 * kMillisecond);
    EXPECT_EQ(rig.last(kDay).series.at(0).count(), 1U);
}

TEST(RecentPast, IsCompleteOnlyWithAllOfTheWindow) {
    PastRig rig;
    rig.repeat(1800 * kMillisecond, 300 * kMillisecond);
    EXPECT_FALSE(rig.last(2 * kSecond).complete);
    rig.repeat(300 * kMillisecond, 300 * kMillisecond);
    rig.time_ns += 20 * kMillisecond;  // The newest part is that old.
    EXPECT_TRUE(rig.last(2 * kSecond).complete);
    EXPECT_TRUE(rig.last(1210 * kMillisecond).complete);
    rig.past.add({.duration_ns = kMillisecond, .events = {{rig.time_ns, "reload_pause", kMillisecond}}}, rig.time_ns);
    EXPECT_FALSE(rig.last(2 * kSecond).complete);
}

TEST(RecentPast, AnOldSliceThatReachesFurtherBackHidesNoGap) {
    PastRig rig;
    rig.measure(30 * kSecond);
    rig.time_ns += 2 * kSecond;
    rig.repeat(50 * kSecond, kSecond);
    EXPECT_GT(rig.last(kMinute).duration_ns, kMinute);
    EXPECT_FALSE(rig.last(kMinute).complete);
    EXPECT_TRUE(rig.last(40 * kSecond).complete);
}

}  // namespace
}  // namespace bc635::daemon
