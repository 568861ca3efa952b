#include "driver/alarm/alarm.hpp"

#include <tuple>

#include "tests/unit/driver/rig.hpp"

namespace bc635::rig {
namespace {

TEST(Plan, AutoTakesTheGentlestAlarm) {
    EXPECT_EQ(plan_alarm(alarm_options("auto")).kind, AlarmKind::kPps);
    EXPECT_EQ(plan_alarm(alarm_options("auto", kSecond)).kind, AlarmKind::kPps);
    EXPECT_EQ(plan_alarm(alarm_options("auto", kMillisecond)).kind, AlarmKind::kHeartbeat);
    EXPECT_EQ(plan_alarm(alarm_options("auto", kMillisecond, 0)).kind, AlarmKind::kStrobe);
    EXPECT_EQ(plan_alarm(alarm_options("auto", 3 * kMillisecond)).kind, AlarmKind::kStrobe);
    EXPECT_EQ(plan_alarm(alarm_options("auto", 2 * kSecond)).kind, AlarmKind::kStrobe);
    EXPECT_EQ(plan_alarm(alarm_options("auto", kSecond, -100 * kMillisecond)).phase_ns, 900 * kMillisecond);
}

TEST(Plan, RefusesWhatTheAlarmCannotDo) {
    const auto refused = [](const char* words, const MeasureOptions& options) {
        expect_error(Error::Kind::kBadInput, words, [&] { plan_alarm(options); });
    };
    refused("--period 1s", alarm_options("pps", kMillisecond));
    refused("--alarm strobe", alarm_options("pps", kSecond, kMillisecond));
    refused("--alarm strobe", alarm_options("heartbeat", 976 * kMicrosecond));
    refused("--alarm strobe", alarm_options("heartbeat", kSecond, kMillisecond));
    refused("whole microseconds", alarm_options("auto", 976'562));
    refused("whole microseconds", alarm_options("strobe", kSecond, 1));
    refused("from 10us to 12h", alarm_options("auto", kDay));
    refused("from 10us to 12h", alarm_options("auto", 0));
    refused("not an alarm", alarm_options("bell"));
}

TEST(Plan, HeartbeatsAreExactAtEveryWholeHertzThatTheCardCanMake) {
    for (std::int64_t period_us = 16; period_us <= 1'000'000; ++period_us) {
        const std::optional<Heartbeat> heartbeat = heartbeat_for(period_us * kMicrosecond);
        ASSERT_EQ(heartbeat.has_value(), 1'000'000 % period_us == 0) << period_us;
        if (heartbeat) {
            EXPECT_EQ(std::int64_t{heartbeat->n1} * heartbeat->n2, period_us);
            EXPECT_GE(std::min(heartbeat->n1, heartbeat->n2), 3);
        }
    }
}

TEST(Schedule, HandsOutEachAlarmOnce) {
    Schedule schedule(1000, 300);
    schedule.start_after(5300);
    EXPECT_EQ(schedule.next_due_ns(), 6300);
    const Schedule::Served stalled = schedule.serve(9400).value_or(Schedule::Served{});
    EXPECT_EQ(stalled.latency_ns, 3100);
    EXPECT_EQ(stalled.passed, 3U);
    EXPECT_FALSE(schedule.serve(9410));
    EXPECT_EQ(schedule.serve_one(10'290), -10);
    EXPECT_EQ(schedule.skip_through(11'299), 0U);
    EXPECT_EQ(schedule.skip_through(12'300), 2U);
}

using CardVariant = std::tuple<model::Board, bool, model::Edge, bool>;

class EveryCard : public ::testing::TestWithParam<CardVariant> {
protected:
    /// An awkward card takes the less convenient side of everything that is undocumented.
    static model::Options card_options() {
        const auto [board, binary, edge, awkward] = GetParam();
        return {.hardware = {.board = board},
                .settings = {.binary_format = binary, .local_offset = {-5}, .apply_local_offset = awkward},
                .behaviour = {.drift_ppm = awkward ? 100.0 : 0.0,
                              .heartbeat_edge = edge,
                              .status_sets_while_masked = !awkward,
                              .line_needs_fresh_edge = awkward,
                              .false_strobe_on_write = awkward,
                              .strobe_status_while_disabled = awkward,
                              .junk_bits = awkward,
                              .dpram_pointers = !awkward,
                              .acknowledge_delay_ns = awkward ? kMillisecond : 0,
                              .response_delay_ns = awkward ? kMillisecond : 0},
                .offset_ns = awkward ? 1000 * kSecond + 12'345 : 0};
    }

    /// Returns the conditions.
    Value measure(const MeasureOptions& options, int alarms) {
        const model::Settings before = machine_.card.settings();
        Value conditions;
        {
            Measurement run(machine_, options);
            const Series& series = run.serve(alarms);
            EXPECT_EQ(series.count(), static_cast<std::uint64_t>(alarms));
            EXPECT_EQ(series.missed + series.spurious + series.early, 0U);
            expect_true_latency(series);
            EXPECT_EQ(run.events, std::vector<std::string>{});
            EXPECT_EQ(run.source.warnings(), std::vector<std::string>{});
            conditions = run.source.conditions();
        }
        EXPECT_GT(conditions["due_uncertainty_ns"].as_integer(), 0);
        EXPECT_LT(conditions["due_uncertainty_ns"].as_integer(), 10 * kAccessTime);
        EXPECT_TRUE(machine_.card.settings() == before);
        EXPECT_EQ(machine_.card.read_register(0x10), 0x40U);
        EXPECT_EQ(machine_.card.read_register(0x18), 0U);
        EXPECT_EQ(machine_.card.tallies().rejected_commands, 0U);
        return conditions;
    }

    void SetUp() override { machine_.card.write_register(0x10, 0x40); }

    Machine machine_{card_options()};
};

TEST_P(EveryCard, PpsChangesNothing) {
    EXPECT_EQ(measure(alarm_options("auto"), 3)["alarm"].as_string(), "pps");
    const model::Tallies& tallies = machine_.card.tallies();
    EXPECT_EQ(std::ranges::count(tallies.commands, 0U), 255);
    EXPECT_EQ(tallies.register_writes[0x10 / 4], 1U);
}

TEST_P(EveryCard, HeartbeatIsTimedFromTheEdgeThatInterrupts) {
    const bool rising = std::get<model::Edge>(GetParam()) == model::Edge::kRising;
    for (const std::int64_t period_ns : {100 * kMicrosecond, kMillisecond, kSecond}) {
        const Value conditions = measure(alarm_options("heartbeat", period_ns), 20);
        EXPECT_EQ(conditions["heartbeat_edge"].as_string(), rising ? "rising" : "falling");
    }
}

TEST_P(EveryCard, StrobeMeetsAnyPeriodAndPhase) {
    measure(alarm_options("auto", 977 * kMicrosecond), 1100);
    EXPECT_EQ(measure(alarm_options("auto", kSecond, 500 * kMillisecond), 3)["alarm"].as_string(), "strobe");
    const std::int64_t card_ns = machine_.card.card_time_ns(machine_.boot_ns + machine_.elapsed_ns);
    EXPECT_EQ(floor_mod(card_ns, kSecond) / kMillisecond, 500);
}

INSTANTIATE_TEST_SUITE_P(Alarm, EveryCard,
                         ::testing::Combine(::testing::Values(model::Board::kV1Assembly12083, model::Board::kV2),
                                            ::testing::Bool(),
                                            ::testing::Values(model::Edge::kRising, model::Edge::kFalling),
                                            ::testing::Bool()));

TEST(DueCheck, AnAlarmOffItsTimeIsNotLatency) {
    for (const char* alarm : {"pps", "heartbeat", "strobe"}) {
        for (const std::int64_t delay_ns : {40 * kMicrosecond, -40 * kMicrosecond}) {
            Machine machine({.behaviour = {.alarm_delay_ns = delay_ns}});
            Measurement run(machine, alarm_options(alarm));
            EXPECT_EQ(run.serve(3).count(), 3U) << alarm;
            const std::int64_t uncertainty_ns = run.source.conditions()["due_uncertainty_ns"].as_integer();
            EXPECT_LT(uncertainty_ns, 10 * kAccessTime);
            expect_true_latency(run.stages[0], uncertainty_ns);
            EXPECT_TRUE(run.warns_of(delay_ns > 0 ? "us late" : "us early")) << alarm;
        }
    }
}

TEST(DueCheck, RefusesAnAlarmFarOffItsTimeAndPutsTheCardBack) {
    for (const char* alarm : {"pps", "heartbeat", "strobe"}) {
        Machine machine({.behaviour = {.alarm_delay_ns = 30 * kMillisecond}});
        expect_error(Error::Kind::kEnvironment, "ms late",
                     [&] { const Measurement run(machine, alarm_options(alarm)); });
        EXPECT_TRUE(machine.card.settings() == model::Settings{});
        EXPECT_EQ(machine.card.read_register(0x10) | machine.card.read_register(0x18), 0U);
    }
}

TEST(DueCheck, ABusyHostWidensTheUncertaintyAndSaysSo) {
    Machine machine;
    machine.oversleep_ns = 333 * kMillisecond;
    Measurement run(machine, alarm_options("pps"));
    expect_true_latency(run.serve(2));
    EXPECT_GT(run.source.conditions()["due_uncertainty_ns"].as_integer(), kMillisecond);
    EXPECT_TRUE(run.warns_of("less busy"));
}

TEST(DueCheck, TakesAFewAlarms) {
    for (const char* alarm : {"heartbeat", "strobe"}) {
        Machine machine({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 100, .heartbeat_n2 = 10}});
        const Measurement run(machine, alarm_options(alarm, kMillisecond));
        EXPECT_LT(machine.elapsed_ns, 125 * kMillisecond);
    }
}

TEST(DueCheck, DoesNotWaitForMoreThanASlowBusCanShow) {
    Machine machine({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 100, .heartbeat_n2 = 100}});
    machine.before_write = [&](Register /*which*/) { machine.elapsed_ns += 100 * kMicrosecond; };
    Measurement run(machine, alarm_options("heartbeat", 10 * kMillisecond));
    EXPECT_LT(machine.elapsed_ns, 300 * kMillisecond);
    EXPECT_LT(run.source.conditions()["due_uncertainty_ns"].as_integer(), 450 * kMicrosecond);
}

TEST(Alarm, KeepsAHeartbeatThatAlreadySuits) {
    Machine machine({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 100, .heartbeat_n2 = 10},
                     .behaviour = {.heartbeat_edge = model::Edge::kFalling}});
    expect_true_latency(Measurement(machine, alarm_options("auto", kMillisecond)).serve(5));
    EXPECT_EQ(machine.card.tallies().commands[0x14], 0U);
}

TEST(Alarm, TakesThePinFromTheDdsOnlyWhenAskedForTheHeartbeat) {
    Machine machine({.hardware = {.board = model::Board::kV2}, .settings = {.dds_selected = true}});
    for (const char* alarm : {"auto", "heartbeat"}) {
        const bool asked = alarm != std::string("auto");
        Measurement run(machine, alarm_options(alarm, kMillisecond));
        expect_true_latency(run.serve(5));
        EXPECT_TRUE(run.warns_of(asked ? "DDS" : "strobe stands in"));
        EXPECT_EQ(machine.card.settings().dds_selected, !asked);
    }
}

TEST(Alarm, ACommandThatIsNeverAcknowledgedIsAnError) {
    Machine machine({.behaviour = {.unacknowledged_command = 0x14}});
    expect_error(Error::Kind::kEnvironment, "did not acknowledge command 0x14",
                 [&] { const Measurement run(machine, alarm_options("heartbeat")); });
}

TEST(Alarm, PutsBackTheOwnersStrobeIfItCanBeRead) {
    for (const bool readable : {true, false}) {
        Machine machine({.behaviour = {.strobe_reads_back = readable}});
        machine.card.write_register(0x20, 0x0007A120);
        machine.card.write_register(0x10, 0x30);
        EXPECT_EQ(Measurement(machine, alarm_options("strobe", kMillisecond)).warns_of("left off"), !readable);
        EXPECT_EQ(machine.card.read_register(0x10), readable ? 0x30U : 0x20U);
        EXPECT_EQ(machine.card.read_register(0x20), readable ? 0x0007A120U : 0U);
    }
}

}  // namespace
}  // namespace bc635::rig
