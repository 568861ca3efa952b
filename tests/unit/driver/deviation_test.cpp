// Cards that differ from the model in the ways that no document rules out.
#include <random>

#include "driver/card/time_reader.hpp"
#include "driver/clock/card_tracker.hpp"
#include "driver/control/controller.hpp"
#include "tests/unit/driver/rig.hpp"

namespace bc635::rig::deviation_test {

using Kinds = std::vector<std::string>;
constexpr auto kEnvironment = Error::Kind::kEnvironment;

std::bitset<256> requests(std::initializer_list<int> ids) {
    std::bitset<256> all;
    for (const int id : ids) {
        all.set(id);
    }
    return all;
}

bool mentions(const std::optional<std::string>& text, const std::string& words) {
    return text && text->find(words) != std::string::npos;
}

struct WrongRate {
    model::Behaviour behaviour;
    const char* seen;  ///< For 1 ms, which is sent as 250 x 4.
};

const std::vector<WrongRate>& wrong_rates() {
    static const std::vector<WrongRate> rates{
        {{.heartbeat_rate_factor = 0.5}, "about 500 Hz"},   {{.heartbeat_rate_factor = 2}, "about 2000 Hz"},
        {{.heartbeat_rate_factor = 5}, "about 5000 Hz"},    {{.heartbeat_rate_factor = 0.8}, "about 800 Hz"},
        {{.heartbeat_rate_factor = 1.25}, "about 1250 Hz"}, {{.dividers_add_one = true}, "about 796.8 Hz"},
        {{.heartbeat_rate_factor = 0.001}, "about 1 Hz"}};
    return rates;
}

TEST(FirstContact, DividersThatLoadAtTheNextSecondGiveTheTrueLatency) {
    for (const std::int64_t into_second_ns : {kMillisecond, 500 * kMillisecond, 999'990 * kMicrosecond}) {
        // The old pulses fall on the new ones' times, so they look right.
        Machine machine({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 100, .heartbeat_n2 = 100},
                         .behaviour = {.dividers_load_at_second = true}},
                        kExampleSecond + into_second_ns);
        Measurement run(machine, alarm_options("heartbeat", kMillisecond));
        EXPECT_GE(machine.boot_ns + machine.elapsed_ns, kExampleSecond + kSecond);
        EXPECT_EQ(run.serve(1500).count(), 1500U);
        EXPECT_EQ(run.stages[0].missed, 0U);
        expect_true_latency(run.stages[0]);
        EXPECT_EQ(run.source.warnings(), Kinds{});
    }
}

TEST(FirstContact, DividersThatAnotherProgramHasJustSetAreWaitedForToo) {
    Machine machine({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 100, .heartbeat_n2 = 100},
                     .behaviour = {.dividers_load_at_second = true}});
    Card(std::make_unique<ModelTransport>(machine)).set_heartbeat({true, 250, 4});
    Measurement run(machine, alarm_options("heartbeat", kMillisecond));
    EXPECT_EQ(run.serve(100).missed, 0U);
    expect_true_latency(run.stages[0]);
}

TEST(FirstContact, AWrongRateIsAnErrorThatStatesItOrTheStrobeStandsIn) {
    for (const auto& [behaviour, seen] : wrong_rates()) {
        Machine machine({.behaviour = behaviour});
        expect_error(kEnvironment, "set to 1000 Hz and pulses at about ",
                     [&] { const Measurement run(machine, alarm_options("heartbeat", kMillisecond)); });
        EXPECT_TRUE(machine.card.settings() == model::Settings{});
        Measurement run(machine, alarm_options("auto", kMillisecond));
        expect_true_latency(run.serve(10));
        EXPECT_TRUE(run.warns_of(seen)) << run.source.warnings().front();
    }
}

TEST(FirstContact, AWrongRateIsFoundAtEveryPeriod) {
    for (const std::int64_t period_ns : {100 * kMicrosecond, 50 * kMillisecond, kSecond}) {
        for (const double factor : {0.5, 0.98, 10.0}) {
            Machine machine({.behaviour = {.heartbeat_rate_factor = factor}});
            machine.access_ns = period_ns < kMillisecond ? kAccessTime : 10 * kMicrosecond;
            expect_error(kEnvironment, "pulses at about",
                         [&] { const Measurement run(machine, alarm_options("heartbeat", period_ns)); });
        }
    }
}

TEST(FirstContact, AnAlarmThatIsNeverRaisedOrNeverClearsIsAnError) {
    for (const char* alarm : {"pps", "heartbeat", "strobe"}) {
        for (const bool stuck : {false, true}) {
            Machine machine({.behaviour = stuck ? model::Behaviour{.stuck_sources = 0x0E}
                                                : model::Behaviour{.dead_sources = 0x0E}});
            machine.access_ns = 5 * kMicrosecond;
            expect_error(kEnvironment, stuck ? "will not clear" : "did not raise",
                         [&] { const Measurement run(machine, alarm_options(alarm, kSecond)); });
            EXPECT_EQ(machine.card.read_register(0x18), 0U);
        }
    }
}

TEST(FirstContact, AnInterruptThatNeverArrivesIsAFailureThatSaysTheCardRaisedIt) {
    for (const char* alarm : {"pps", "heartbeat", "strobe"}) {
        Machine machine({.hardware = {.board = model::Board::kV2}, .behaviour = {.interrupts_stopped = true}});
        Measurement run(machine, alarm_options(alarm, kSecond));
        EXPECT_EQ(run.serve(12).count(), 0U);
        EXPECT_TRUE(mentions(run.source.failure(), fmt::format("raised its {} alarm, but no interrupt", alarm)));
        EXPECT_TRUE(mentions(run.source.failure(), "0x4C"));
    }
}

TEST(FirstContact, TheFirstInterruptIsWaitedForUnlessTheRunEnds) {
    Machine machine({.behaviour = {.interrupts_stopped = true}});
    Measurement run(machine, alarm_options("heartbeat", kMillisecond));
    for (const std::int64_t until_ns = machine.elapsed_ns + 2 * kSecond; machine.elapsed_ns < until_ns;) {
        run.serve(1);
    }
    EXPECT_EQ(run.events, Kinds{"card_silent"});
    EXPECT_EQ(run.source.failure(), std::nullopt);
    run.stream->stop();
    EXPECT_TRUE(mentions(run.source.failure(), "starves its IRQ thread"));
}

TEST(FirstContact, AnOffsetThatMovesIsAWrongRate) {
    for (const double factor : {0.9999, 1.0001}) {
        Machine machine({.behaviour = {.heartbeat_rate_factor = factor}});
        expect_error(kEnvironment, "moved by at least",
                     [&] { const Measurement run(machine, alarm_options("heartbeat", 10 * kMillisecond)); });
    }
}

TEST(FirstContact, UnansweredRequestsDoNotBlockOpening) {
    for (const bool acknowledged : {true, false}) {
        for (const bool binary : {true, false}) {
            Machine machine({.hardware = {.gps = binary},
                             .settings = {.binary_format = binary, .gps_time_scale = binary},
                             .behaviour = {.unanswered_requests = requests({0x41, 0xF6, 0x11}),
                                           .unanswered_acknowledged = acknowledged}});
            Measurement run(machine, alarm_options("auto", kMillisecond));
            expect_true_latency(run.serve(10));
            EXPECT_NEAR(run.source.health().reading.latest().unix_ns - machine.boot_ns, machine.elapsed_ns,
                        kMillisecond);
            EXPECT_EQ(run.source.card().has_gps(), binary);
            ASSERT_EQ(run.source.warnings().size(), 1U);
            EXPECT_TRUE(run.warns_of("does not answer request 0x41"));

            const std::int64_t before_ns = machine.elapsed_ns;
            run.source.card().refresh_time_scale();
            EXPECT_EQ(CardController(run.source.card()).get({"model", "year"})["settings"].items()[0]["note"],
                      "no answer");
            EXPECT_LT(machine.elapsed_ns - before_ns, kSecond);
        }
    }
}

TEST(FirstContact, NoOneUnansweredRequestKeepsTheTimeAway) {
    for (const int id : {0x10, 0x11, 0x13, 0x14, 0x18, 0x1D, 0x1E, 0x41, 0xF6}) {
        Machine machine({.hardware = {.gps = true},
                         .settings = {.apply_local_offset = true},
                         .behaviour = {.unanswered_requests = requests({id})}});
        const ClockModel clock = open_card_feed(std::make_unique<ModelTransport>(machine), 0)->model();
        EXPECT_NEAR(clock.unix_ns - machine.boot_ns, clock.raw_ns, kMillisecond) << id;
    }
}

TEST(FirstContact, WhatCannotBeToldOfTheTimeScaleIsADoubt) {
    const auto doubt = [](const model::Options& options, std::int64_t start_ns = kExampleSecond) {
        Machine machine(options, start_ns);
        return Card(std::make_unique<ModelTransport>(machine)).time_scale_doubts().at(0);
    };
    EXPECT_TRUE(mentions(doubt({.behaviour = {.shift_flags_answer = 0x01}}), "undocumented 0x01"));
    // 0x67 0x0E 0x10 0x10 is a second of 2024, and also its day 103 at 14:16:16.
    EXPECT_TRUE(mentions(doubt({.behaviour = {.unanswered_requests = requests({0x11})}}, 0x670E'1010 * kSecond),
                         "does not show its format"));
}

TEST(FirstContact, AHungFirmwareIsStillAnError) {
    Machine machine({.behaviour = {.never_acknowledge = true}});
    expect_error(kEnvironment, "did not acknowledge",
                 [&] { const Card card(std::make_unique<ModelTransport>(machine)); });
}

TEST(FirstContact, WritesToTheRamThatLingerAreFlushed) {
    Machine machine({.behaviour = {.dpram_writes_linger = true}});
    expect_true_latency(Measurement(machine, alarm_options("heartbeat", kMillisecond)).serve(5));
    EXPECT_TRUE(machine.card.settings() == model::Settings{});
}

TEST(FirstContact, ARestoreThatFailsIsReported) {
    const model::Settings zeroes{.heartbeat_n1 = 0, .heartbeat_n2 = 0};
    Machine machine({.settings = zeroes});
    Measurement run(machine, alarm_options("auto", kMillisecond));
    run.source.put_back();
    EXPECT_TRUE(run.warns_of("could not be put back to 0x0, so its pin may still pulse every 1ms"));

    Machine slow({.settings = zeroes, .behaviour = {.heartbeat_rate_factor = 0.5}});
    expect_error(kEnvironment, "also, the card's heartbeat could not be put back",
                 [&] { const Measurement failed(slow, alarm_options("heartbeat", kMillisecond)); });
}

TEST(FirstContact, ASlowReadIsTheUncertaintyOfASmallOffset) {
    for (const std::int64_t delay_ns : {2 * kMicrosecond, 40 * kMicrosecond}) {
        Machine machine({.behaviour = {.alarm_delay_ns = delay_ns}});
        machine.access_ns = 3 * kMicrosecond;
        Measurement run(machine, alarm_options("heartbeat", kMillisecond));
        const Value conditions = run.source.conditions();
        EXPECT_EQ(conditions["bus_read_ns"], Value(3000));
        EXPECT_GE(conditions["due_uncertainty_ns"].as_integer(), 3000);
        EXPECT_NEAR(run.serve(20).max_ns.value_or(0), kWakeTime + 3000, conditions["due_uncertainty_ns"].as_integer());
        EXPECT_EQ(run.warns_of("a bus read takes 3us"), delay_ns > 2 * kMicrosecond);
    }
}

/// A 1 ms run that has begun well, by each way in which alarms reach the program.
struct Running {
    explicit Running(Delivery delivery, const char* alarm = "heartbeat", std::int64_t period_ns = kMillisecond)
        : run(delivery == Delivery::kKernelRecord ? std::unique_ptr<Transport>(std::make_unique<RingTransport>(machine))
                                                  : std::make_unique<ModelTransport>(machine, delivery),
              alarm_options(alarm, period_ns)),
          started_ns(machine.elapsed_ns) {
        machine.access_ns = delivery == Delivery::kPolled ? 5 * kMicrosecond : kAccessTime;
        run.serve(10);
    }

    Value state() { return run.source.status()["state"]; }

    void serve_until(const Value& wanted) {
        const std::int64_t deadline_ns = machine.elapsed_ns + 20 * kSecond;
        while (state() != wanted && machine.elapsed_ns < deadline_ns) {
            run.stream->serve_next(run.recorder);
        }
        run.serve(0);
        EXPECT_EQ(state(), wanted);
    }

    void expect_only_true_samples() {
        const std::int64_t due = (machine.elapsed_ns - started_ns) / run.source.info().period_ns;
        for (const Series& series : run.stages) {
            EXPECT_LT(series.max_ns, 40 * kMicrosecond);
            // The first pulse at a new rate may chance to fall next to a due time.
            EXPECT_GT(series.min_ns, -10 * kMicrosecond);
            EXPECT_EQ(series.missed_histogram.count(), 0U);
            EXPECT_NEAR(series.count() + series.missed, due, 1);
            EXPECT_EQ(series.count() + series.missed, run.stages[0].count() + run.stages[0].missed);
        }
    }

    Machine machine;
    Measurement run;
    std::int64_t started_ns;
};

class DuringARun : public ::testing::TestWithParam<Delivery> {};

TEST_P(DuringARun, AWrongRateIsAFaultThatGivesNoSample) {
    for (const auto& [behaviour, seen] : wrong_rates()) {
        if (GetParam() == Delivery::kPolled && behaviour.heartbeat_rate_factor != 0.5) {
            continue;  // Polling through virtual seconds is slow.
        }
        SCOPED_TRACE(seen);
        Running card(GetParam());
        card.machine.card.set_behaviour(behaviour);
        card.serve_until("card_wrong_rate");
        EXPECT_TRUE(mentions(card.run.source.failure(), seen)) << card.run.source.failure().value_or("");
        EXPECT_EQ(card.run.source.status()["card"]["fault"], Value(card.run.source.failure()));
        const std::uint64_t count = card.run.stages[0].count();
        EXPECT_EQ(card.run.serve(300).count(), count);
        EXPECT_EQ(card.state(), "card_wrong_rate");

        card.machine.card.set_behaviour({});
        card.serve_until(Value());
        EXPECT_EQ(card.run.serve(10).count(), count + 10);
        EXPECT_EQ(card.run.events.back(), "card_resumed");
        EXPECT_EQ(card.run.source.status()["card"]["faults"], Value(1));
        card.expect_only_true_samples();
    }
}

TEST_P(DuringARun, AStatusThatWillNotClearIsMasked) {
    for (const char* alarm : {"heartbeat", "strobe"}) {
        Running card(GetParam(), alarm);
        card.machine.card.set_behaviour({.stuck_sources = 0x0E});
        card.serve_until("card_stuck");
        EXPECT_TRUE(mentions(card.run.source.failure(), "will not clear"));
        const std::int64_t before_ns = card.machine.elapsed_ns;
        card.run.serve(2);
        EXPECT_GE(card.machine.elapsed_ns - before_ns, 500 * kMillisecond);
        EXPECT_EQ(card.machine.card.read_register(0x18), 0U);

        card.machine.card.set_behaviour({});
        card.serve_until(Value());
        card.run.serve(5);
        EXPECT_EQ(card.run.events, (Kinds{"card_stuck", "card_resumed"}));
        card.expect_only_true_samples();
    }
}

TEST_P(DuringARun, AnAlarmThatStopsIsASilenceThatSaysSo) {
    Running card(GetParam());
    card.machine.card.set_behaviour({.dead_sources = 0x0E});
    card.serve_until("card_silent");
    EXPECT_TRUE(card.run.warns_of("did not raise"));
    card.machine.card.set_behaviour({});
    card.serve_until(Value());
    EXPECT_EQ(card.run.events, (Kinds{"card_silent", "card_resumed"}));
    EXPECT_EQ(card.run.source.failure(), std::nullopt);
    card.expect_only_true_samples();
}

TEST_P(DuringARun, APauseOfAnyLengthIsASilenceThatCostsFewSamples) {
    for (const int pulses : {1, 2, 20, 30, 80}) {
        SCOPED_TRACE(pulses);
        Running card(GetParam(), "heartbeat", 10 * kMillisecond);
        const std::int64_t until_ns = card.machine.elapsed_ns + (10 * pulses + 7) * kMillisecond;
        card.machine.card.set_behaviour({.dead_sources = 0x0E});
        card.machine.cure_at_ns = until_ns;
        while (card.machine.elapsed_ns < until_ns + 100 * kMillisecond) {
            card.run.serve(1);
        }
        EXPECT_EQ(card.run.events, (Kinds{"card_silent", "card_resumed"}));
        EXPECT_TRUE(card.run.warns_of("did not raise"));
        EXPECT_EQ(card.run.source.failure(), std::nullopt);
        EXPECT_LE(card.run.stages[0].missed, pulses + 3U);
        card.expect_only_true_samples();
    }
}

TEST_P(DuringARun, AStopBeforeTheVerdictStillNamesTheFault) {
    for (const bool dead : {false, true}) {
        Running card(GetParam(), "heartbeat", 10 * kMillisecond);
        card.machine.card.set_behaviour(dead ? model::Behaviour{.dead_sources = 0x0E}
                                             : model::Behaviour{.heartbeat_rate_factor = 0.5});
        card.run.serve(dead ? 1 : 8);
        EXPECT_EQ(card.run.events, Kinds{});
        card.run.stream->stop();
        card.run.serve(0);
        EXPECT_EQ(card.run.events, Kinds{dead ? "card_silent" : "card_wrong_rate"});
        EXPECT_TRUE(card.run.warns_of(dead ? "did not raise" : "about 50 Hz"));
    }
}

INSTANTIATE_TEST_SUITE_P(Deviation, DuringARun,
                         ::testing::Values(Delivery::kInterrupt, Delivery::kKernelRecord, Delivery::kPolled));

TEST(Deviation, HalfOfOneHertzIsAWrongRateAndNotOnlyASilence) {
    Running card(Delivery::kInterrupt, "heartbeat", kSecond);
    card.machine.card.set_behaviour({.heartbeat_rate_factor = 0.5});
    card.serve_until("card_wrong_rate");
    EXPECT_TRUE(card.run.warns_of("about 0.5 Hz"));
    card.expect_only_true_samples();
}

TEST(Deviation, ACreepingRateIsCaughtWithinMicroseconds) {
    for (const double factor : {0.996, 1.004}) {
        Running card(Delivery::kInterrupt);
        card.machine.card.set_behaviour({.heartbeat_rate_factor = factor});
        card.serve_until("card_wrong_rate");
        EXPECT_LT(card.run.stages[0].max_ns, 30 * kMicrosecond);
        EXPECT_GT(card.run.stages[0].min_ns, -30 * kMicrosecond);
    }
}

TEST(Deviation, ACardThatReturnsResetAndLoadsItsDividersLateGivesNoFalseSample) {
    Machine machine({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 100, .heartbeat_n2 = 100},
                     .behaviour = {.dividers_load_at_second = true}});
    Measurement run(machine, alarm_options("heartbeat", kMillisecond));
    machine.change([](model::Behaviour& now) { now.all_ones = true; });
    run.serve(1);
    machine.change([](model::Behaviour& now) { now.all_ones = false; });
    machine.card.hardware_reset();
    run.serve(1);
    run.source.upkeep().run();
    EXPECT_GT(run.serve(3000).count(), 500U);
    expect_true_latency(run.stages[0]);
}

TEST(Deviation, NoLatencyIsTakenForAWrongRate) {
    std::mt19937 random(635);
    for (const std::int64_t most_ns : {100 * kMicrosecond, 1100 * kMicrosecond, 5 * kMillisecond}) {
        for (const Delivery delivery : {Delivery::kInterrupt, Delivery::kKernelRecord}) {
            Running card(delivery);
            card.machine.before_write = [&](Register) {
                card.machine.elapsed_ns += random() % 4 == 0 ? static_cast<std::int64_t>(random() % most_ns) : 0;
            };
            for (int alarm = 0; alarm < 3000; ++alarm) {
                card.machine.stall_ns = static_cast<std::int64_t>(random() % most_ns);
                card.run.stream->serve_next(card.run.recorder);
            }
            card.machine.before_write = nullptr;
            card.machine.stall_ns = 0;
            card.run.serve(5);
            EXPECT_EQ(card.run.events, Kinds{}) << most_ns;
            for (const Series& series : card.run.stages) {
                const std::int64_t due = (card.machine.elapsed_ns - card.started_ns) / kMillisecond;
                EXPECT_NEAR(series.count() + series.missed, due, 1);
            }
        }
    }
}

TEST(Deviation, ARateThatWasNotMeasuredIsNotStated) {
    for (const double factor : {0.5, 2.0}) {
        Running card(Delivery::kInterrupt);
        card.machine.card.set_behaviour({.heartbeat_rate_factor = factor});
        card.run.serve(6);
        card.machine.card.set_behaviour({});
        std::mt19937 random(635);
        for (int wait = 0; wait < 50; ++wait) {
            card.machine.stall_ns = static_cast<std::int64_t>(random() % (200 * kMicrosecond));
            card.run.serve(1);
        }
        EXPECT_TRUE(mentions(card.run.source.failure(), factor < 1 ? "late or missing" : "us early"))
            << card.run.source.failure().value_or("");
    }
}

TEST(Deviation, AHeldSpikeIsRecordedAtTheNextAlarmWithItsOwnTime) {
    Running card(Delivery::kInterrupt, "heartbeat", kSecond);
    card.machine.stall_ns = 50 * kMillisecond;
    card.run.serve(1);
    const std::int64_t before_ns = now_ns(CLOCK_REALTIME);
    const Series& series = card.run.serve(1);
    EXPECT_GT(series.max_ns, 50 * kMillisecond);
    EXPECT_GE(series.max_at_unix_ns, before_ns - 951 * kMillisecond);
    EXPECT_LE(series.max_at_unix_ns, now_ns(CLOCK_REALTIME) - 949 * kMillisecond);
}

TEST(Deviation, AHeldSpikeGoesToTheRecorderOfItsOwnAlarm) {
    Recorder cold(1, kSecond);
    Running card(Delivery::kInterrupt, "heartbeat", kSecond);
    card.machine.stall_ns = 50 * kMillisecond;
    card.run.stream->serve_next(cold);
    EXPECT_TRUE(cold.take_next_due());
    EXPECT_LT(card.run.serve(1).max_ns, 50 * kMillisecond);
    EXPECT_GT(cold.collect().stages[0].max_ns, 50 * kMillisecond);
}

TEST(Deviation, ASampleThatIsHeldAtTheEndIsKept) {
    Running card(Delivery::kInterrupt);
    card.machine.stall_ns = 5 * kMillisecond;
    card.run.serve(1);
    card.run.stream->stop();
    EXPECT_EQ(card.run.serve(0).max_ns, 5 * kMillisecond + kWakeTime + kAccessTime);
}

}  // namespace bc635::rig::deviation_test
