#include <algorithm>

#include "daemon/incidents/incident_command.hpp"
#include "daemon/incidents/open_incidents.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

using enum EpisodeChange::Step;

/// A measurement of CPUs 0 and 1, a second at a time. Only CPU 1 is ever late.
class Judged : public testing::Test {
protected:
    static constexpr std::int64_t kStart = 1'800'000'000 * kSecond;

    void limit(std::string_view text) { options_.limits = parse_limits(text, LimitOn::kFigure); }

    void second(std::uint64_t late = 0, std::int64_t late_ns = 300 * kMicrosecond) {
        now_.steady_ns += kSecond;
        now_.unix_ns += kSecond;
        Result part = std::exchange(next_, {});
        part.duration_ns = kSecond;
        part.conditions = Value(conditions_).set("period_ns", period_ns_);
        for (const int cpu : {0, 1}) {
            Series series{.stage = "user", .cpu = cpu, .missed = cpu == 1 ? std::exchange(missed_, 0) : 0};
            for (std::uint64_t i = series.missed; i < static_cast<std::uint64_t>(kSecond / period_ns_); ++i) {
                series.add_sample(cpu == 1 && series.count() < late ? late_ns : 10 * kMicrosecond);
            }
            series.max_at_unix_ns = now_.unix_ns - kSecond / 2;
            part.series.push_back(series);
        }
        const auto breaches = finder_.look({part, overdue_, status_, now_}, options_);
        std::ranges::move(open_.advance(breaches, now_.steady_ns, options_.window_ns), std::back_inserter(changes_));
    }

    void seconds(int count, std::uint64_t late = 0) {
        while (count-- > 0) {
            second(late);
        }
    }

    void spike(std::int64_t latency_ns, const char* name, const char* kind = "task") {
        conditions_.set("spike_threshold_ns", 100 * kMicrosecond).set("tracing", true);
        next_.spikes.add({{now_.unix_ns, 1, "user", latency_ns, {{kind, name, latency_ns}}}});
    }

    std::ptrdiff_t count(EpisodeChange::Step step) const {
        return std::ranges::count(changes_, step, &EpisodeChange::step);
    }
    const Episode& latest() const { return changes_.at(changes_.size() - 1).episode; }

    IncidentOptions options_{.window_ns = 10 * kSecond};
    std::int64_t period_ns_ = 10 * kMillisecond;
    std::uint64_t missed_ = 0;
    Value conditions_;
    Value status_ = Value::Object{{"state", "measuring"}};
    Result next_;
    Result overdue_;
    Instant now_{kHour, kStart};
    BreachFinder finder_;
    OpenIncidents open_;
    std::vector<EpisodeChange> changes_;
};

TEST_F(Judged, ASampleAtTheLimitKeepsItAndOneBeyondOpensAnIncidentAtOnce) {
    limit("max=300us");
    second(1, 300'000);
    EXPECT_TRUE(changes_.empty());
    second(1, 300'001);
    ASSERT_EQ(count(kOpened), 1);
    EXPECT_EQ(latest().worst.kind, "limit");
    EXPECT_EQ(latest().worst.max_ns, 300'001);
    EXPECT_EQ(latest().worst.start_unix_ns, kStart + 1500 * kMillisecond - 300'001);
    EXPECT_EQ(latest().cpus, std::set{1});
    EXPECT_TRUE(latest().summary().ends_with("the setting 'spike' would have named the cause"));
}

TEST_F(Judged, AnAlarmThatWasServedIsNotMissedForLackOfAnEarlierRecord) {
    limit("missed=0");
    next_.series.push_back({.stage = "irq", .cpu = 1, .missed = 1, .overruns = 1});
    seconds(2);
    EXPECT_TRUE(changes_.empty());
}

TEST_F(Judged, AStormIsOneIncidentThatClosesAWindowAfterItsLastBreach) {
    limit("max=200us,p99=50us");
    for (int burst = 0; burst < 20; ++burst) {
        seconds(8);
        second(30, (burst == 7 ? 900 : 300) * kMicrosecond);
    }
    const std::int64_t calm_from_ns = now_.unix_ns;
    seconds(9);
    EXPECT_EQ(count(kClosed), 0);
    second();
    ASSERT_EQ(count(kClosed), 1);
    EXPECT_EQ(latest().worst.max_ns, 900'000);
    EXPECT_EQ(latest().worst.end.unix_ns, calm_from_ns);
    EXPECT_EQ(latest().limits, (std::set<std::string>{"max=200us", "p99=50us"}));
    seconds(30);
    EXPECT_EQ(count(kOpened), 1);
    second(1);
    EXPECT_EQ(count(kOpened), 2);
}

TEST_F(Judged, OneThatGoesOnIsRecordedWhenItGetsWorseAndElseSeldom) {
    limit("max=200us");
    seconds(31, 1);
    EXPECT_EQ(count(kWentOn), 3);
    second(1, kMillisecond);
    EXPECT_EQ(latest().worst.max_ns, kMillisecond);
}

TEST_F(Judged, APercentileIsJudgedOverTheWindowAndForEachCpu) {
    limit("p99=50us");
    second(10);  // A tenth of the first second, but no more than 1% of a window.
    seconds(20);
    EXPECT_TRUE(changes_.empty());
    second(6);
    second(5);  // Both CPUs together would keep the limit.
    ASSERT_EQ(count(kOpened), 1);
    EXPECT_EQ(latest().cpus, std::set{1});
}

TEST_F(Judged, APercentileIsNotJudgedOnTooFewSamples) {
    period_ns_ = kSecond;
    limit("p99=50us");
    seconds(300, 1);
    EXPECT_TRUE(changes_.empty());
    EXPECT_NE(finder_.unjudged(options_).at(0).find("takes 100 alarms and a window has 10"), std::string::npos);
    options_.window_ns = 5 * kMinute;
    seconds(80, 1);
    EXPECT_TRUE(changes_.empty());
    EXPECT_TRUE(finder_.unjudged(options_).empty());
    seconds(20, 1);
    EXPECT_EQ(count(kOpened), 1);
}

TEST_F(Judged, MissedAlarmsAndTheMeanAddUpOverTheWindow) {
    limit("missed=2");
    for (int i = 0; i < 3; ++i) {
        EXPECT_TRUE(changes_.empty());
        missed_ = 1;
        seconds(2);
    }
    EXPECT_EQ(count(kOpened), 1);
    limit("mean=50us");
    seconds(20);
    second(100);
    EXPECT_EQ(count(kOpened), 1);
    second(100);
    EXPECT_EQ(count(kOpened), 2);
}

TEST_F(Judged, OnlyTheWorstSamplesOwnSpikeNamesTheCause) {
    limit("max=200us");
    spike(150'000, "innocent");
    spike(300'000, "hog");
    second();  // The spike is one part ahead of its sample.
    second(1);
    EXPECT_EQ(latest().cause(), "task hog");
    EXPECT_EQ(latest().worst.spikes.size(), 1U);
    second(1, kMillisecond);
    EXPECT_EQ(latest().cause(), std::nullopt);
}

TEST_F(Judged, AThresholdAboveTheBreachIsSaidToBeTooHigh) {
    limit("max=200us");
    conditions_.set("spike_threshold_ns", kMillisecond);
    second(1);
    EXPECT_TRUE(latest().summary().ends_with("a lower 'spike' than 1ms would have named the cause"));
}

TEST_F(Judged, AStallNeedsNoSettingAndOpensBeforeItHasEnded) {
    second(1, 250 * kMillisecond);
    EXPECT_TRUE(changes_.empty());
    overdue_.series = {{.stage = "user", .cpu = 1}};
    overdue_.series[0].add_sample(400 * kMillisecond);
    second();
    EXPECT_EQ(latest().worst.kind, "stall");
    overdue_ = {};
    spike(900 * kMillisecond, "hog");
    second(1, 900 * kMillisecond);
    EXPECT_EQ(count(kOpened), 1);
    EXPECT_EQ(latest().summary(), "latency:user on CPU 1 was held up for 900ms; largest cause: task hog");
}

TEST_F(Judged, TimeInWhichNothingWasSeenToRunIsNamedPlainly) {
    spike(900 * kMillisecond, "firmware or hypervisor", "unseen");
    limit("max=200us");
    second(1, 900 * kMillisecond);
    EXPECT_EQ(latest().cause(), "firmware or hypervisor");
}

TEST_F(Judged, AStallThatNoWakeupEndsIsNotSaidToGoOn) {
    conditions_.set("tracing", true);
    overdue_.series = {{.stage = "user", .cpu = 1}};
    overdue_.series[0].add_sample(400 * kMillisecond);
    seconds(2);
    EXPECT_TRUE(open_.list().at(0).summary().ends_with("400ms, and has not ended; its cause is named when it ends"));
    overdue_ = {};
    seconds(10);
    ASSERT_EQ(count(kClosed), 1);
    EXPECT_EQ(
        latest().summary(),
        "latency:user on CPU 1 was held up for 400ms, when it was last seen; no wake-up was seen to end it, so it "
        "has no cause");
}

TEST_F(Judged, ASkippedCycleBreaksAMaximumAndEndsItsStall) {
    limit("max=30ms");
    overdue_.series = {{.stage = "user", .cpu = 1}};
    overdue_.series[0].add_sample(500 * kMillisecond);
    second();
    overdue_ = {};
    Series skipping{.stage = "user", .cpu = 1, .missed = 1};
    skipping.missed_histogram.add_sample(500 * kMillisecond);
    next_.series = {skipping};
    spike(500 * kMillisecond, "hog");
    second();
    ASSERT_EQ(open_.list().size(), 2U);
    for (const Episode& episode : open_.list()) {
        EXPECT_EQ(episode.cause(), "task hog");
        EXPECT_EQ(episode.summary().find("last seen"), std::string::npos);
        EXPECT_GE(episode.worst.max_ns, 490 * kMillisecond);
    }
}

TEST_F(Judged, ACardsFaultIsOpenWhileItLastsAndIsSeenIfItCameAndWent) {
    status_.set("state", "card_gone");
    seconds(30);
    EXPECT_EQ(std::pair(count(kOpened), count(kClosed)), std::pair(1L, 0L));
    EXPECT_EQ(latest().worst.kind, "card_fault");
    status_.set("state", "measuring");
    seconds(10);
    next_.events = {{now_.unix_ns, "card_silent"}, {now_.unix_ns, "card_resumed"}};
    second();
    EXPECT_EQ(std::pair(count(kOpened), count(kClosed)), std::pair(2L, 1L));
}

TEST_F(Judged, ACardsFaultTakesTheReasonThatIsFoundLaterButNotThatOfAnotherFault) {
    const auto summary_after = [&](const char* state, const Value& reason) {
        status_.set("state", state).set("card", Value::Object{{"fault", reason}});
        seconds(11);
        return latest().summary();
    };
    EXPECT_EQ(summary_after("card_wrong_rate", {}), "the card's alarm is faulty");
    EXPECT_EQ(summary_after("card_wrong_rate", "late pulses"), "the card's alarm is faulty: late pulses");
    EXPECT_EQ(summary_after("card_wrong_rate", "25 Hz"), "the card's alarm is faulty: 25 Hz");
    EXPECT_EQ(summary_after("card_wrong_rate", {}), "the card's alarm is faulty: 25 Hz");
    EXPECT_EQ(summary_after("card_stuck", "will not clear"), "the card's alarm is faulty: 25 Hz");
    next_.events = {{now_.unix_ns, "card_wrong_rate"}};
    EXPECT_EQ(summary_after("card_silent", "no interrupt"), "the card's alarm is faulty: 25 Hz");
    EXPECT_EQ(count(kOpened), 1);
}

TEST_F(Judged, OnlyACardThatWasLockedCanLoseItsLock) {
    const auto lock = [&](bool locked) {
        status_.set("card", Value::Object{{"locked", locked}, {"lock", locked ? "locked" : "flywheeling"}});
        seconds(30);
    };
    lock(false);
    lock(true);
    EXPECT_TRUE(changes_.empty());
    lock(false);
    EXPECT_EQ(std::pair(count(kOpened), count(kClosed)), std::pair(1L, 0L));
    EXPECT_EQ(latest().summary(), "the card lost its lock: flywheeling");
    lock(true);
    EXPECT_EQ(count(kClosed), 1);
}

TEST_F(Judged, AStepOfTheWallClockNeitherClosesAnIncidentNorEndsItBeforeItsStart) {
    limit("max=200us");
    second(1);
    now_.unix_ns += kDay;
    second();
    now_.unix_ns -= 2 * kDay;
    second(1);
    EXPECT_EQ(count(kClosed), 0);
    const Breach whole = open_.close_all().at(0).episode.worst;
    EXPECT_GE(whole.end.unix_ns, whole.start_unix_ns);
}

class Commanded : public InScratchFolder {
protected:
    void run_out(const IncidentCommand& command) {
        Timer watching(loop_);
        watching.every(kMillisecond, [&] { command.busy() ? void() : loop_.stop(); });
        loop_.run();
    }

    EventLoop loop_;
};

TEST_F(Commanded, TheyRunOneAtATimeAndOnlySoManyWait) {
    IncidentCommand command(loop_);
    for (int i = 0; i < 20; ++i) {
        command.run(R"(cd "$D" && mkdir alone && echo $N >> calls && rmdir alone)",
                    {"D=" + folder_.native(), "N=" + std::to_string(i)});
    }
    run_out(command);
    EXPECT_EQ(read_file(folder_ / "calls", 100), "0\n1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15\n");
    EXPECT_EQ(command.failures(), 4);
}

TEST_F(Commanded, WhatHangsIsKilledAlsoInTheBackground) {
    IncidentCommand command(loop_, 200 * kMillisecond);
    const std::string lock = "L=" + (folder_ / "lock").native();
    command.run(R"(flock "$L" sleep 100)", {lock});
    command.run(R"(flock "$L" sleep 100 &)", {lock});
    run_out(command);
    EXPECT_EQ(command.failures(), 2);
    IncidentCommand after(loop_);
    after.run(R"(flock -w 20 "$L" true)", {lock});
    after.run("exit 3", {});
    run_out(after);
    EXPECT_EQ(after.failures(), 1);
}

}  // namespace
}  // namespace bc635::daemon
