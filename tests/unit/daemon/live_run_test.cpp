#include "daemon/store/live_run.hpp"

#include <random>

#include "daemon/store/run_facts.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

constexpr std::int64_t kSettleNs = 3 * kSecond;

std::int64_t samples_in(const Result& run) {
    return totals(run)["count"].as_integer();
}

LiveRun resumed(Result run) {
    return {Checkpoint{std::move(run)}, kSettleNs};
}

TEST(LiveRun, ContinuesUnderTheSameConditionsAndNotesTheRestart) {
    LiveRun live = resumed(card_part(10, {"eth0", "usb1"}));
    Result part = card_part(5, {"usb1", "eth0"});
    part.label = "slot 2";
    part.conditions.set("irq", Value(part.conditions["irq"]).set("other_interrupts", 99)).set("card", "unlocked");
    live.add(part);
    live.add(part);
    EXPECT_EQ(samples_in(live.state().run), 20);
    EXPECT_EQ(live.state().run.label, "slot 2");
    ASSERT_EQ(live.state().run.events.size(), 1U);
    EXPECT_EQ(live.state().run.events[0].kind, "daemon_restart");
    EXPECT_TRUE(live.ended().empty());
}

TEST(LiveRun, OtherInterruptsAddUpAcrossARestartAndStartAfreshAtAReset) {
    const auto part = [](int others) {
        Result result = card_part(5);
        result.conditions.set("irq", Value(result.conditions["irq"]).set("other_interrupts", others));
        return result;
    };
    LiveRun live = resumed(part(1000));
    const auto others = [&] { return live.state().run.conditions["irq"]["other_interrupts"].as_integer(); };
    live.add(part(30));
    Result away = card_part(0);
    away.conditions.set("irq", nullptr);
    live.add(away);
    EXPECT_EQ(others(), 1030);
    live.reset();
    live.add(part(4));
    EXPECT_EQ(others(), 4);
    ASSERT_TRUE(live.undo_reset());
    EXPECT_EQ(others(), 1034);
}

TEST(LiveRun, EachChangedConditionEndsTheRunAndIsNamed) {
    std::vector<std::pair<std::string, Result>> changes;
    const Value others = parse_json(R"({"kernel": "6.12.0", "period_ns": 100000, "phase_ns": 500, "alarm": "pps",
                                        "slot": "0000:03:02.0", "policy": "other", "priority": 0, "idle_limit_ns": 0,
                                        "cpu_model": "K7", "clocksource": "hpet", "governor": "powersave",
                                        "memory_locked": false})");
    for (const auto& [key, value] : others.members()) {
        changes.emplace_back(key, card_part(5)).second.conditions.set(key, value);
    }
    changes.emplace_back("source", card_part(5)).second.source = "vfio";
    changes.emplace_back("simulated", card_part(5)).second.simulated = true;
    changes.emplace_back("cpus", card_part(5)).second.series[0].cpu = 0;
    for (const auto& [name, part] : changes) {
        LiveRun live = resumed(card_part(10));
        live.add(part);
        ASSERT_EQ(live.ended().size(), 1U) << name;
        EXPECT_TRUE(live.ended()[0].reason.starts_with(name + " changed from")) << live.ended()[0].reason;
        EXPECT_EQ(*live.ended()[0].result, card_part(10));
        EXPECT_EQ(live.state().run, part);
    }
}

TEST(LiveRun, ARebootWithThreadedInterruptsEndsTheRun) {
    const auto part = [](Value threaded) {
        Result result = card_part(5);
        result.conditions.set("irq", Value(result.conditions["irq"]).set("threaded", std::move(threaded)));
        return result;
    };
    EXPECT_TRUE(changed_conditions(part(false), part(nullptr)).empty());
    LiveRun live = resumed(part(false));
    live.add(part(true));
    ASSERT_EQ(live.ended().size(), 1U);
    EXPECT_EQ(live.ended()[0].reason, "irq.threaded changed from false to true");
}

TEST(LiveRun, LastingSharersStartARunThatHoldsAllTheirSamples) {
    LiveRun live = resumed(card_part(10));
    live.add(card_part(1, {"eth1"}));
    live.add(card_part(2, {"eth1"}));
    EXPECT_TRUE(live.ended().empty());
    EXPECT_EQ(samples_in(live.state().run), 10);
    live.add(card_part(4, {"eth1"}));
    ASSERT_EQ(live.ended().size(), 1U);
    EXPECT_EQ(*live.ended()[0].result, card_part(10));
    EXPECT_EQ(live.ended()[0].reason, R"(the IRQ's sharers changed from [] to ["eth1"])");
    EXPECT_EQ(samples_in(live.state().run), 7);
    EXPECT_EQ(summary(live.state().run)["shared_with"], parse_json(R"(["eth1"])"));
}

TEST(LiveRun, PassingSharersLeaveAnEventAndCostNoSample) {
    LiveRun live(std::nullopt, kSettleNs);
    for (const Result& part : {card_part(10), card_part(1, {"eth1"}), card_part(2, {"eth1"}), card_part(4)}) {
        live.add(part);
    }
    EXPECT_TRUE(live.ended().empty());
    EXPECT_EQ(samples_in(live.state().run), 17);
    EXPECT_EQ(summary(live.state().run)["shared_with"], Value(Value::Array{}));
    ASSERT_EQ(live.state().run.events.size(), 1U);
    EXPECT_EQ(live.state().run.events[0].kind, "other_irq_sharers");
    EXPECT_EQ(live.state().run.events[0].amount_ns, 2 * kSecond);
}

TEST(LiveRun, ACardThatIsAwayEndsNoRunUntilItReturnsElsewhere) {
    LiveRun live = resumed(card_part(10));
    Result away = card_part(0);
    away.conditions.set("slot", nullptr).set("irq", nullptr);
    live.add(away);
    EXPECT_TRUE(live.ended().empty());
    Result moved = card_part(1);
    moved.conditions.set("slot", "0000:04:00.0");
    live.add(moved);
    ASSERT_EQ(live.ended().size(), 1U);
    EXPECT_EQ(live.ended()[0].result->conditions["slot"], Value("0000:03:01.0"));
}

TEST(LiveRun, AResetKeepsWhatItReplacesAndCanBeTakenBack) {
    LiveRun live = resumed(card_part(10));
    EXPECT_TRUE(live.reset());
    EXPECT_EQ(samples_in(live.state().run), 0);
    EXPECT_FALSE(live.reset());
    live.add(card_part(5));
    ASSERT_EQ(live.ended().size(), 1U);
    EXPECT_TRUE(live.undo_reset());
    EXPECT_EQ(samples_in(live.state().run), 15);
    EXPECT_TRUE(live.ended().empty());
}

TEST(LiveRun, AResetDoesNotMixUnsettledSamplesIntoTheOldRun) {
    LiveRun live = resumed(card_part(10));
    live.add(card_part(3, {"eth1"}));
    EXPECT_TRUE(live.reset());
    ASSERT_EQ(live.ended().size(), 2U);
    EXPECT_EQ(samples_in(*live.ended()[0].result), 10);
    EXPECT_EQ(samples_in(*live.ended()[1].result), 3);
    EXPECT_EQ(summary(live.state().run)["shared_with"], parse_json(R"(["eth1"])"));
}

TEST(LiveRun, RunsThatCannotBeWrittenAreBounded) {
    LiveRun live(std::nullopt, 0);
    for (int i = 0; i < 100; ++i) {
        live.add(card_part(1, {"eth" + std::to_string(i)}));
    }
    EXPECT_EQ(live.ended().size(), LiveRun::kMostEndedRuns);
}

TEST(LiveRun, NoSequenceOfChangesLosesOrRepeatsASample) {
    std::mt19937 random(635);
    LiveRun live(std::nullopt, kSettleNs);
    std::int64_t given = 0;
    std::int64_t written = 0;
    std::vector<std::string> sharers;
    std::string slot = "a";
    for (int step = 0; step < 2000; ++step) {
        const auto choice = random() % 20;
        if (choice < 5) {
            sharers.assign(random() % 3, "eth");
        } else if (choice == 5) {
            slot = slot == "a" ? "b" : "a";
        } else if (choice == 6) {
            live.reset();
        } else if (choice == 7) {
            live.undo_reset();
        }
        const int samples = static_cast<int>(random() % 4);
        Result part = card_part(samples, sharers);
        part.conditions.set("slot", slot);
        live.add(part);
        given += samples;
        for (; live.ended().size() > 1; live.forget_oldest_ended()) {
            written += samples_in(*live.ended().front().result);
        }
        const std::int64_t waiting = live.ended().empty() ? 0 : samples_in(*live.ended().front().result);
        const Checkpoint& state = live.state();
        ASSERT_EQ(written + waiting + samples_in(state.run) + samples_in(state.unsettled.value_or(Result{})), given);
    }
}

}  // namespace
}  // namespace bc635::daemon
