#include "engine/measure/timer_stream.hpp"

#include <gtest/gtest.h>

#include <utility>

namespace bc635 {
namespace {

struct Machine {
    std::int64_t monotonic_ns = 5 * kSecond;
    std::int64_t real_offset_ns = 1'700'000'000 * kSecond + 123;
    std::int64_t asleep_ns = 0;
    std::int64_t next_delay_ns = 0;
    bool interrupt_next = false;
    std::int64_t next_step_ns = 0;  ///< Of the wall clock, during a sleep by it.
};

struct ScriptedClocks {
    Machine* machine;

    std::int64_t now(clockid_t clock) const {
        return machine->monotonic_ns + (clock == CLOCK_MONOTONIC ? 0 : machine->asleep_ns) +
               (clock == CLOCK_REALTIME ? machine->real_offset_ns : 0);
    }
    bool sleep_until(std::int64_t deadline_ns) const {
        if (std::exchange(machine->interrupt_next, false)) {
            return false;
        }
        machine->monotonic_ns = deadline_ns + machine->next_delay_ns;
        return true;
    }
    bool sleep_until(std::int64_t wall_ns, clockid_t /*clock*/) const {
        machine->real_offset_ns += std::exchange(machine->next_step_ns, 0);
        return sleep_until(std::max(wall_ns - machine->real_offset_ns, machine->monotonic_ns));
    }
};

struct Timer {
    explicit Timer(std::optional<std::int64_t> phase_ns = {}, std::uint64_t limit = Recorder::kNoLimit)
        : recorder(1, kMillisecond, limit), stream({&machine}, kMillisecond, phase_ns) {
        stream.start(recorder);
    }
    void wake_late(std::int64_t delay_ns) {
        machine.next_delay_ns = delay_ns;
        stream.serve_next(recorder);
    }
    Series series() { return recorder.collect().stages.at(0); }

    Machine machine;
    Recorder recorder;
    TimerStream<ScriptedClocks> stream;
};

TEST(TimerStream, MatchesTheWorkedResultOfTheInterface) {
    Timer timer;
    for (const std::int64_t delay_ns : {5800, 6300, 7100}) {
        timer.wake_late(delay_ns);
    }
    const Series series = timer.series();
    EXPECT_EQ(series.histogram.buckets(), (std::vector<Bucket>{{5800, 5900, 1}, {6300, 6400, 1}, {7100, 7200, 1}}));
    EXPECT_EQ(series.mean_ns, 6400.0);
    EXPECT_NEAR(series.stddev_ns.value_or(0), 535.4, 0.05);
}

TEST(TimerStream, AStallShowsOnceAtItsFullLengthAndThePassedAlarmsAreMissed) {
    Timer timer;
    timer.wake_late(300 * kMillisecond + 500);
    timer.wake_late(10);
    const Series series = timer.series();
    EXPECT_EQ(series.count(), 2U);
    EXPECT_EQ(series.missed, 300U);
    EXPECT_EQ(series.max_ns, 300'000'500);
    EXPECT_EQ(series.missed_histogram.count(), 300U);
    EXPECT_EQ(series.missed_histogram.buckets().front(), (Bucket{500, 600, 1}));
    EXPECT_EQ(timer.machine.monotonic_ns, 5 * kSecond + 302 * kMillisecond + 10);
}

TEST(TimerStream, ALimitCutsTheAlarmsButNotTheLatency) {
    Timer timer({}, 10);
    timer.wake_late(kSecond);
    EXPECT_TRUE(timer.recorder.full());
    const Series series = timer.series();
    EXPECT_EQ(series.count() + series.missed, 10U);
    EXPECT_EQ(series.max_ns, kSecond);
}

TEST(TimerStream, AnEarlyWakeUpIsCountedAsEarly) {
    Timer timer;
    timer.wake_late(-250);
    const Series series = timer.series();
    EXPECT_EQ(series.early, 1U);
    EXPECT_EQ(series.min_ns, -250);
}

TEST(TimerStream, ASignalGivesNoSampleAndKeepsTheAlarm) {
    Timer timer;
    timer.machine.interrupt_next = true;
    timer.wake_late(0);
    EXPECT_EQ(timer.series().count(), 0U);
    timer.wake_late(0);
    EXPECT_EQ(timer.machine.monotonic_ns, 5 * kSecond + kMillisecond);
}

TEST(TimerStream, AnAlignedStreamKeepsInStepWhenItsThreadStartsLate) {
    for (const std::int64_t late_ns : {-20 * kMillisecond, 2500 * kMicrosecond}) {
        Machine machine;
        const std::int64_t first_ns = machine.monotonic_ns - late_ns;
        Recorder recorder(1, kMillisecond);
        recorder.expect({CLOCK_MONOTONIC, first_ns});
        TimerStream<ScriptedClocks> stream({&machine}, kMillisecond, std::nullopt, true);
        stream.start(recorder);
        stream.serve_next(recorder);
        EXPECT_EQ(machine.monotonic_ns, first_ns + (late_ns < 0 ? 0 : 3 * kMillisecond));
        EXPECT_EQ(recorder.collect().stages.at(0).max_ns, 0);
    }
}

TEST(TimerStream, AStepDuringASleepByTheWallClockIsNoLatency) {
    Machine machine{.next_delay_ns = 7000};
    Recorder recorder(1, kMillisecond);
    TimerStream stream(WallClockTimer<ScriptedClocks>({&machine}), kMillisecond, std::nullopt);
    stream.start(recorder);
    for (const std::int64_t step_ns : std::vector<std::int64_t>{0, kSecond, 0, -kSecond, 0}) {
        machine.next_step_ns = step_ns;
        stream.serve_next(recorder);
    }
    const Series series = recorder.collect().stages.at(0);
    EXPECT_EQ(series.count(), 3U);
    EXPECT_EQ(series.min_ns, 7000);
    EXPECT_EQ(series.max_ns, 7000);
}

TEST(TimerStream, ThePhaseIsOnTheWallClock) {
    Timer timer(250'000);
    timer.wake_late(0);
    EXPECT_EQ((timer.machine.monotonic_ns + timer.machine.real_offset_ns) % kMillisecond, 250'000);
}

TEST(TimerStream, NeitherAClockStepNorASuspendIsALatency) {
    Timer timer;
    timer.machine.real_offset_ns -= kHour;
    timer.wake_late(7000);
    timer.machine.asleep_ns += kMinute;
    timer.wake_late(200 * kMillisecond);
    timer.wake_late(9000);
    const Series series = timer.series();
    EXPECT_EQ(series.count(), 2U);
    EXPECT_EQ(series.missed, 0U);
    EXPECT_EQ(series.max_ns, 9000);
}

}  // namespace
}  // namespace bc635
