#include "tests/unit/driver/rig.hpp"

namespace bc635::rig {
namespace {

using Kinds = std::vector<std::string>;

/// A 1 ms run by the heartbeat or the strobe, of which ten alarms have been served.
class Stream : public ::testing::TestWithParam<const char*> {
protected:
    void SetUp() override { run_.serve(10); }

    static bool strobe() { return GetParam() == std::string("strobe"); }
    Value state() {
        run_.source.upkeep().run();
        return run_.source.status()["state"];
    }

    /// Due = counted + missed, by the reference's clock.
    void expect_all_accounted_for(std::int64_t tolerance = 0) {
        const std::int64_t due = (machine_.boot_ns + machine_.elapsed_ns) / kMillisecond - started_ms_;
        EXPECT_NEAR(run_.stages[0].count() + run_.stages[0].missed, due, tolerance);
    }

    void expect_measuring_again() {
        const std::uint64_t before = run_.serve(4).count();
        EXPECT_EQ(run_.serve(10).count(), before + 10);
        EXPECT_TRUE(state().is_null());
        expect_true_latency(run_.stages[0]);
    }

    std::int64_t stall_ns_ = 0;
    Machine machine_{{.settings = {.binary_format = false}}};
    Measurement run_{machine_, alarm_options(GetParam(), kMillisecond)};
    std::int64_t started_ms_ = (machine_.boot_ns + machine_.elapsed_ns) / kMillisecond;
};

TEST_P(Stream, AStallShowsOnceAtItsFullLength) {
    machine_.stall_ns = 300 * kMillisecond;
    const Series& series = run_.serve(5);
    EXPECT_EQ(series.max_ns, 300 * kMillisecond + kWakeTime + kAccessTime);
    EXPECT_EQ(series.count(), 15U);
    EXPECT_EQ(series.missed, 300U);
    EXPECT_EQ(series.unarmed, strobe() ? 300U : 0U);
    EXPECT_EQ(series.missed_histogram.count(), strobe() ? 0U : 300U);
    EXPECT_EQ(run_.events, Kinds{});
    expect_all_accounted_for();
}

TEST_P(Stream, AStallAtAnyAccessLosesNoAlarmAndIsNoFault) {
    for (int stalled_write = 0; stalled_write < 8; ++stalled_write) {
        for (std::int64_t stall_ns = 1980 * kMicrosecond; stall_ns < 2010 * kMicrosecond; stall_ns += 700) {
            machine_.before_write = [&, writes = 0](Register) mutable {
                machine_.elapsed_ns += writes++ == stalled_write ? stall_ns : 0;
            };
            run_.serve(8);
            expect_all_accounted_for();
        }
    }
    machine_.before_write = nullptr;
    EXPECT_LT(run_.stages[0].max_ns, 2030 * kMicrosecond);
    EXPECT_EQ(run_.stages[0].early, 0U);
    EXPECT_EQ(run_.events, Kinds{});
}

TEST_P(Stream, AnAlarmDuringTheStartIsNotTakenForTheFirst) {
    for (int stalled_write = 0; stalled_write < 5; ++stalled_write) {
        run_.stream->stop();
        run_.stream = run_.source.open_stream(0);
        machine_.before_write = [&, writes = 0](Register) mutable {
            machine_.elapsed_ns += writes++ == stalled_write ? kMillisecond : 0;
        };
        run_.stream->start(run_.recorder);
        machine_.before_write = nullptr;
        // Long enough for an alarm left pending to be seen shortly before the next is due.
        machine_.stall_ns = 850 * kMicrosecond;
        run_.serve(3);
    }
    EXPECT_EQ(run_.stages[0].early, 0U);
    EXPECT_EQ(run_.stages[0].spurious, 0U);
    // One of the stalls falls on the arming of a strobe.
    EXPECT_EQ(run_.stages[0].count(), strobe() ? 24U : 25U);
    EXPECT_EQ(run_.stages[0].unarmed > 0, strobe());
}

TEST_P(Stream, AStallBetweenLatchAndAcknowledgementShowsAtItsLength) {
    machine_.before_write = [&](Register which) {
        machine_.elapsed_ns += which == Register::kIntStat ? std::exchange(stall_ns_, 0) : 0;
    };
    stall_ns_ = 2500 * kMicrosecond;
    EXPECT_NEAR(run_.serve(3).max_ns.value_or(0), 2500 * kMicrosecond + kWakeTime, 10 * kAccessTime);
    expect_all_accounted_for();
}

TEST_P(Stream, AnAlarmCostsFewBusAccesses) {
    const model::Tallies before = machine_.card.tallies();
    run_.serve(100);
    EXPECT_EQ(machine_.card.tallies().bus_reads - before.bus_reads, 300U);
    EXPECT_EQ(machine_.card.tallies().bus_writes - before.bus_writes, strobe() ? 700U : 200U);
}

TEST_P(Stream, WakeUpsWithoutAnAlarmGiveNoSample) {
    machine_.upset = Wake::kInterrupt;
    EXPECT_EQ(run_.serve(1).spurious, 1U);
    machine_.upset = Wake::kSignal;
    EXPECT_EQ(run_.serve(1).spurious, 1U);
    EXPECT_EQ(run_.serve(5).count(), 15U);
    expect_all_accounted_for();
}

TEST_P(Stream, AnAlarmBeforeItsTimeCountsAsEarly) {
    machine_.change([](model::Behaviour& now) { now.alarm_delay_ns = -20 * kMicrosecond; });
    EXPECT_EQ(run_.serve(5).early, 5U);
    EXPECT_EQ(run_.stages[0].min_ns, kWakeTime + kAccessTime - 20 * kMicrosecond);
}

TEST_P(Stream, AJumpIsAnEventAndNotLatency) {
    std::int64_t jumps = 0;
    for (const std::int64_t step_ns : {kHour, -kSecond, 2300 * kMicrosecond, -2300 * kMicrosecond}) {
        machine_.card.jump(step_ns);
        expect_measuring_again();
        EXPECT_EQ(run_.events, Kinds(++jumps, "card_step"));
        EXPECT_NEAR(run_.last_amount_ns.value_or(0), step_ns, kMicrosecond);
        expect_all_accounted_for(jumps);
    }
    EXPECT_TRUE(run_.warns_of("jumped"));
}

TEST_P(Stream, ASilentCardIsReportedAndResumes) {
    machine_.change([](model::Behaviour& now) { now.interrupts_stopped = true; });
    EXPECT_GT(run_.serve(6).missed, 1000U);
    EXPECT_EQ(state(), Value("card_silent"));
    machine_.change([](model::Behaviour& now) { now.interrupts_stopped = false; });
    expect_measuring_again();
    EXPECT_EQ(run_.events, (Kinds{"card_silent", "card_resumed"}));
    EXPECT_EQ(run_.stages[0].missed_histogram.count(), 0U);
    EXPECT_TRUE(run_.warns_of("gone or silent"));
    expect_all_accounted_for();
}

TEST_P(Stream, ACardThatGoesAndComesBackResetIsSetUpAgain) {
    machine_.change([](model::Behaviour& now) { now.all_ones = true; });
    EXPECT_EQ(run_.serve(4).count(), 10U);
    EXPECT_EQ(state(), Value("card_gone"));
    expect_all_accounted_for();
    machine_.change([](model::Behaviour& now) { now.all_ones = false; });
    machine_.card.hardware_reset();
    run_.serve(1);
    EXPECT_EQ(state(), Value("card_silent"));
    expect_measuring_again();
    EXPECT_EQ(run_.events, (Kinds{"card_gone", "card_back", "card_resumed"}));
    expect_all_accounted_for();
}

TEST_P(Stream, OnlyTheWorkOfAnErrandWaitsForAHungFirmware) {
    const std::unique_ptr<ClockTracker> clock = run_.source.track_clock();
    machine_.change([](model::Behaviour& now) { now.never_acknowledge = true; });
    machine_.card.jump(kHour);
    run_.serve(3);
    const std::int64_t before_ns = machine_.elapsed_ns;
    run_.source.status();
    run_.source.conditions();
    run_.source.advice();
    clock->update();
    const Errand recovery = run_.source.upkeep();
    EXPECT_FALSE(run_.source.upkeep().work);
    EXPECT_TRUE(run_.source.answer(Value::Object{{"cmd", "card_info"}}).value_or(Errand()).work);
    EXPECT_LE(machine_.elapsed_ns - before_ns, kAccessTime);
    EXPECT_FALSE(run_.warns_of("could not be set up again"));

    recovery.run();
    EXPECT_GE(machine_.elapsed_ns - before_ns, kSecond);
    EXPECT_TRUE(run_.warns_of("could not be set up again"));
}

TEST_P(Stream, AChangeOfFormatIsFollowed) {
    run_.source.card().mailbox().send(0x11, {1});
    run_.serve(2);
    run_.source.upkeep().run();
    expect_measuring_again();
    EXPECT_NEAR(run_.source.health().reading.latest().unix_ns - machine_.boot_ns, machine_.elapsed_ns, kMillisecond);
}

TEST_P(Stream, LossOfLockIsReportedWhileMeasuringGoesOn) {
    EXPECT_FALSE(run_.warns_of("locked"));
    machine_.change([](model::Behaviour& now) { now.status = 1; });
    EXPECT_EQ(run_.serve(5).count(), 15U);
    EXPECT_EQ(run_.source.status()["card"]["lock"], Value("flywheeling"));
    machine_.change([](model::Behaviour& now) { now.status = 0; });
    run_.serve(1);
    EXPECT_EQ(run_.source.status()["card"]["locked"], Value(true));
    EXPECT_EQ(run_.events, (Kinds{"card_unlocked", "card_locked"}));
    EXPECT_TRUE(run_.warns_of("not always locked"));
}

INSTANTIATE_TEST_SUITE_P(Alarm, Stream, ::testing::Values("heartbeat", "strobe"));

TEST(LongPeriod, IsNoSilenceAndKeepsTheReadingFresh) {
    Machine machine;
    Measurement run(machine, alarm_options("auto", kMinute));
    std::int64_t read_at_ns = machine.elapsed_ns;
    for (int wait = 0; wait < 100; ++wait) {
        run.serve(1);
        const std::int64_t raw_ns = run.source.health().reading.latest().raw_before_ns;
        EXPECT_NEAR(raw_ns - std::exchange(read_at_ns, raw_ns), 630 * kMillisecond, 630 * kMillisecond);
    }
    EXPECT_EQ(run.stages[0].count(), 2U);
    EXPECT_EQ(run.events, Kinds{});
    expect_true_latency(run.stages[0]);
}

TEST(Polled, NeverUnmasksTheCard) {
    Machine machine;
    Measurement run(std::make_unique<ModelTransport>(machine, Delivery::kPolled), alarm_options("auto", kMillisecond));
    EXPECT_EQ(run.serve(5).count(), 5U);
    EXPECT_EQ(run.source.info().stages, Kinds{"poll"});
    EXPECT_EQ(machine.card.tallies().source(model::Source::kHeartbeat).raises, 0U);
}

TEST(KernelRecords, AStalledProgramShowsOnlyInTheUserStage) {
    Machine machine;
    Measurement run(std::make_unique<RingTransport>(machine), alarm_options("auto", kMillisecond));
    EXPECT_EQ(run.source.info().stages, (Kinds{"irq", "user"}));
    run.serve(3);
    machine.stall_ns = 20 * kMillisecond;
    const Series& irq = run.serve(2);
    const Series& user = run.stages[1];
    expect_true_latency(irq);
    EXPECT_EQ(irq.count(), 3U + 8 + 1);
    EXPECT_EQ(irq.overruns, 13U);
    EXPECT_EQ(user.min_ns, kWakeTime + kAccessTime + 20 * kMicrosecond);
    EXPECT_EQ(user.max_ns, kWakeTime + kAccessTime + 20 * kMicrosecond + 20 * kMillisecond);
    EXPECT_EQ(user.count(), 5U);
    EXPECT_EQ(user.count() + user.missed, irq.count() + irq.missed);
}

}  // namespace
}  // namespace bc635::rig
