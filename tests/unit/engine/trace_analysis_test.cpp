#include <gtest/gtest.h>

#include <random>

#include "engine/measure/recorder.hpp"
#include "engine/trace/analysis.hpp"
#include "engine/trace/decoder.hpp"

namespace bc635::traces {
namespace {

using Type = TraceEvent::Type;
constexpr int kOwn = 7;
constexpr int kHog = 9;

/// Writes a trace as the kernel would, keeping track of who has the CPU.
struct Script {
    std::vector<TraceEvent> events{{.time_ns = 0}};
    int pid = kOwn;
    std::string_view comm = "sampler";
    std::int16_t priority = 19;

    Script& at(std::int64_t time_ns, Type type, std::string_view name = {}, std::int64_t number = -1) {
        events.push_back({time_ns, type, pid, number, name});
        return *this;
    }
    Script& run(std::int64_t time_ns, int next, std::string_view name, bool preempted = false) {
        events.push_back({time_ns, Type::kSwitch, std::exchange(pid, next), next, std::exchange(comm, name), name});
        events.back().preempted = preempted;
        return *this;
    }
    /// The same, with the kernel's priorities.
    Script& choose(std::int64_t time_ns, int next, std::string_view name, std::int16_t next_priority, bool preempted) {
        run(time_ns, next, name, preempted);
        events.back().priority = std::exchange(priority, next_priority);
        events.back().next_priority = next_priority;
        return *this;
    }
    Script& irq(std::int64_t from_ns, std::int64_t to_ns, std::string_view name) {
        return at(from_ns, Type::kIrqEntry, name).at(to_ns, Type::kIrqExit, name);
    }
    Script& waking_irq(std::int64_t from_ns, std::int64_t to_ns, std::string_view name = kLocalTimerName) {
        return at(from_ns, Type::kIrqEntry, name).at(to_ns - 1, Type::kWaking, {}, kOwn).at(to_ns, Type::kIrqExit);
    }
};

std::string told(const std::vector<Cause>& causes) {
    std::string text;
    for (const Cause& cause : causes) {
        text += cause.kind + " " + cause.name + " " + std::to_string(cause.duration_ns) + "; ";
    }
    return text;
}

std::string lateness(const Script& script, std::int64_t due_ns, std::int64_t seen_ns) {
    return told(causes_of(script.events, {due_ns, seen_ns, kOwn, true}));
}

TEST(TraceAnalysis, ATaskIsChargedFromTheWakingWithoutWhatInterruptedIt) {
    Script script;
    script.run(10, kHog, "hog").waking_irq(102, 107).at(200, Type::kSoftirqEntry, "NET_RX").irq(220, 250, "eth1");
    script.at(300, Type::kSoftirqExit).at(420, Type::kNmi, {}, 20).run(1000, kOwn, "sampler");
    EXPECT_EQ(lateness(script, 100, 1003),
              "task hog 773; softirq NET_RX 70; irq eth1 30; nmi NMI 20; irq local timer 5; "
              "unseen firmware or hypervisor 3; unseen late interrupt under hog 2; ");
    EXPECT_EQ(causes_of(script.events, {100, 1003, kOwn, true}).front().pid, kHog);
}

TEST(TraceAnalysis, ALateInterruptIsNotBlamedOnTheTaskThatHappenedToRun) {
    Script script;
    script.run(10, kHog, "make").irq(200, 203, "disk").waking_irq(900, 905).run(907, kOwn, "sampler");
    EXPECT_EQ(lateness(script, 100, 907),
              "unseen late interrupt under make 797; irq local timer 5; irq disk 3; task make 2; ");
}

TEST(TraceAnalysis, APreemptedSamplerWaitsForNoInterrupt) {
    Script script;
    script.run(10, kHog, "hog", true).run(900, kOwn, "sampler");
    EXPECT_EQ(lateness(script, 100, 900), "task hog 800; ");
}

TEST(TraceAnalysis, AnOrdinaryTaskThatIsChosenOverTheSamplerIsThrottling) {
    Script script;
    script.choose(10, 8, "kworker", 120, true).choose(20, kHog, "sh", 120, false).irq(200, 203, "disk");
    script.choose(500, 5, "urgent", 0, true).choose(600, 0, "swapper/1", 120, false);
    script.choose(900, kOwn, "sampler", 19, true);
    EXPECT_EQ(lateness(script, 100, 900), "throttling real-time tasks were paused 697; task urgent 100; irq disk 3; ");
}

TEST(TraceAnalysis, ASamplerThatWakesWhileAnotherTaskIsThrottledIsThrottledToo) {
    for (const auto& [priority, cause] : {std::pair(19, "throttling real-time tasks were paused"), {120, "task sh"}}) {
        Script script;
        script.choose(10, 5, "spinner", 50, false).choose(20, kHog, "sh", 120, true).waking_irq(100, 105);
        script.choose(900, kOwn, "sampler", static_cast<std::int16_t>(priority), true);
        EXPECT_EQ(lateness(script, 100, 900), std::string(cause) + " 795; irq local timer 5; ");
    }
}

TEST(TraceAnalysis, ATaskThatKeepsTheCpuIsThrottlingOnlyIfItIsOrdinaryAndMayStay) {
    const auto chief_kind = [](bool may_stay, std::int16_t priority_at_leaving, std::int16_t priority_at_coming = 120) {
        Script script;
        script.choose(10, kHog, "sh", priority_at_coming, false).waking_irq(100, 105).at(4'000'000, Type::kIrqEntry);
        script.events.back().may_stay = may_stay;
        script.at(4'000'005, Type::kIrqExit).priority = priority_at_leaving;
        script.choose(4'000'010, kOwn, "sampler", 19, true);
        return causes_of(script.events, {100, 4'000'010, kOwn, true}).front().kind;
    };
    EXPECT_EQ(chief_kind(true, 120), "throttling");
    EXPECT_EQ(chief_kind(false, 120), "task");
    EXPECT_EQ(chief_kind(true, 0), "task");
    EXPECT_EQ(chief_kind(true, 120, 0), "task");
}

TEST(TraceAnalysis, NobodyIsBlamedWhileTheSamplerIsStopped) {
    Script script;
    script.run(10, kHog, "make").events.back().stopped = true;
    script.run(20, 0, "swapper/1").run(30, kHog, "make").irq(200, 203, "uio_bc635");
    script.at(800, Type::kWaking, {}, kOwn).run(900, kOwn, "sampler");
    EXPECT_EQ(lateness(script, 100, 900), "unseen measuring was stopped 700; task make 100; ");
    EXPECT_EQ(told(causes_of(script.events, {200, 202, kOwn, true, true})), "irq uio_bc635 2; ");

    Script other{.pid = kHog};
    other.at(700, Type::kWaking, {}, kOwn);
    EXPECT_EQ(causes_across(other.events, script.events, {100, 900, kOwn, true}).front().name, "measuring was stopped");
}

TEST(TraceAnalysis, IdleIsNamedWithItsState) {
    Script script;
    script.run(10, 0, "swapper/1").at(12, Type::kIdle, {}, 3).waking_irq(400, 405).run(410, kOwn, "sampler");
    EXPECT_EQ(lateness(script, 100, 410), "idle exit from idle state 3 305; irq local timer 5; ");
}

TEST(TraceAnalysis, AHandlerThatBeganEarlierIsChargedForItsRest) {
    Script script;
    script.run(10, kHog, "make").irq(50, 600, "eth1").waking_irq(601, 620, "uio_bc635");
    EXPECT_EQ(lateness(script, 100, 610), "irq eth1 500; irq uio_bc635 9; unseen late interrupt under make 1; ");
}

TEST(TraceAnalysis, AThreadedHandlerIsATask) {
    Script script;
    script.run(10, 0, "swapper/1").irq(101, 104, "uio_bc635").run(105, 20, "irq/20-eth1").run(600, 21, "irq/20-uio");
    script.at(630, Type::kWaking, {}, kOwn).run(640, kOwn, "sampler");
    EXPECT_EQ(lateness(script, 100, 640),
              "task irq/20-eth1 495; task irq/20-uio 40; irq uio_bc635 3; idle exit from idle 2; ");
}

TEST(TraceAnalysis, TheInterruptsCpuAnswersUntilTheWaking) {
    Script other{.pid = 0};
    other.irq(100, 400, "eth1").waking_irq(400, 411, "uio_bc635");
    Script own;
    own.run(10, kHog, "hog").run(500, kOwn, "sampler");
    EXPECT_EQ(told(causes_across(other.events, own.events, {100, 500, kOwn, true})),
              "irq eth1 300; task hog 90; irq uio_bc635 10; ");
}

TEST(TraceAnalysis, ATaskHasTheNameThatItLeavesWith) {
    Script script;
    script.run(10, kHog, "sh").comm = "gzip";
    script.run(900, kOwn, "sampler");
    EXPECT_EQ(told(causes_of(script.events, {100, 800, kOwn})), "task gzip 700; ");
}

TEST(TraceAnalysis, AGapWithoutEventsIsUnseenAndLostEventsAreUntraced) {
    Script script;
    script.irq(10, 20, kLocalTimerName).at(500, Type::kIrqEntry, kLocalTimerName).at(700, Type::kResume);
    script.at(700, Type::kIrqExit, kLocalTimerName).irq(800, 830, kLocalTimerName).irq(840, 850, "eth1");
    EXPECT_EQ(told(causes_of(script.events, {100, 400, kOwn})), "unseen firmware or hypervisor 300; ");
    EXPECT_EQ(told(causes_of(script.events, {600, 750, kOwn})),
              "untraced no trace 100; unseen firmware or hypervisor 50; ");
    EXPECT_EQ(told(causes_of({}, {0, 5, kOwn})), "untraced no trace 5; ");
    EXPECT_TRUE(fully_traced(script.events, 0, 500) && fully_traced(script.events, 700, 900));
    EXPECT_FALSE(fully_traced(script.events, 0, 501) || fully_traced(script.events, -1, 5));
    EXPECT_TRUE(timer_interrupts(script.events, 15, 900) == (std::vector<TimerInterrupt>{{10, 20}, {800, 830}}));
}

TEST(TraceAnalysis, CausesSumToTheHoldupWhateverTheEvents) {
    std::mt19937_64 random(635);
    const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
    for (int round = 0; round < 300; ++round) {
        std::vector<TraceEvent> events;
        for (std::int64_t time_ns = below(50); time_ns < 900; time_ns += below(round + 2)) {
            events.push_back({time_ns, static_cast<Type>(below(9)), below(10), below(10), "a", "b", below(2) == 0});
        }
        const Holdup holdup{below(500), 500 + below(500), kOwn, below(2) == 0};
        const std::vector<Cause> causes = causes_of(events, holdup);
        std::int64_t sum_ns = 0;
        for (const Cause& cause : causes) {
            sum_ns += cause.duration_ns;
        }
        EXPECT_EQ(sum_ns, holdup.end_ns - holdup.start_ns) << round;
        EXPECT_TRUE(std::ranges::is_sorted(causes, std::greater{}, &Cause::duration_ns)) << round;
    }
}

TEST(TraceDecoder, ReadsARecordByItsFormatAndStaysInsideAShortOne) {
    const Tracepoint tracepoint{"irq", "irq_handler_entry", Type::kIrqEntry, "irq", "name"};
    const std::string head =
        "name: irq_handler_entry\nID: 5\nformat:\n"
        "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
        "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
        "\tfield:int irq;\toffset:8;\tsize:4;\tsigned:1;\n";
    EXPECT_FALSE(TraceDecoder().learn(tracepoint, head + "\n"));
    TraceDecoder decoder;
    ASSERT_TRUE(
        decoder.learn(tracepoint, head + "\tfield:__data_loc char[] name;\toffset:12;\tsize:4;\tsigned:0;\n\n"));
    const std::vector<char> record{5, 0, 0, 0, 9, 0, 0, 0, 20, 0, 0, 0, 16, 0, 5, 0, 'e', 't', 'h', '1', 0};
    const TraceEvent event = decoder.decode(record, 1).value_or(TraceRecord{}).event;
    EXPECT_EQ(std::tuple(event.pid, event.number, event.name), std::tuple(9, 20, "eth1"));
    for (auto end = record.begin(); end != record.begin() + 17; ++end) {
        EXPECT_EQ(decoder.decode(std::vector(record.begin(), end), 1).value_or(TraceRecord{}).event.name, "");
    }
}

TEST(TraceDecoder, ReadsAnIpisMaskAndWhetherAHandlerSentIt) {
    const std::vector<Tracepoint> all = known_tracepoints();
    TraceDecoder decoder;
    ASSERT_TRUE(decoder.learn(*std::ranges::find(all, "ipi_send_cpumask", &Tracepoint::event),
                              "name: ipi_send_cpumask\nID: 5\nformat:\n"
                              "\tfield:unsigned char common_flags;\toffset:2;\tsize:1;\tsigned:0;\n"
                              "\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;\n\n"
                              "\tfield:__data_loc cpumask_t cpumask;\toffset:8;\tsize:4;\tsigned:0;\n"
                              "\tfield:void * callback;\toffset:16;\tsize:8;\tsigned:0;\n\n"));
    const std::vector<char> bytes{5, 0, 9, 0, 7, 0, 0, 0, 24, 0, 8, 0, 0, 0, 0, 0,
                                  1, 2, 0, 0, 0, 0, 0, 0, 6,  0, 0, 0, 0, 0, 0, 0};
    const TraceRecord record = decoder.decode(bytes, 1).value_or(TraceRecord{});
    EXPECT_TRUE(record.level == TraceLevel::kIrq);
    EXPECT_EQ(record.function, 0x201U);
    EXPECT_TRUE(std::ranges::equal(record.cpus, std::span(bytes).last(8)));
}

TEST(LateSamples, OnlyThoseAboveTheThresholdAreKeptAndTheSurplusIsCounted) {
    Recorder recorder(1, kSecond);
    LateSamples& late = recorder.keep_late_samples(200);
    recorder.sample(0, 200);
    for (std::size_t i = 0; i < LateSamples::kRoom + 3; ++i) {
        recorder.sample(0, 201, 0, {CLOCK_MONOTONIC, 5000});
    }
    const LateSamples::Taken taken = late.take();
    ASSERT_EQ(taken.samples.size(), LateSamples::kRoom);
    EXPECT_EQ(taken.dropped, 3U);
    EXPECT_EQ(taken.samples.front().latency_ns, 201);
    EXPECT_EQ(taken.samples.front().monotonic_ns, 5000);
    recorder.sample(0, 300);
    EXPECT_EQ(late.take().samples.size(), 1U);

    recorder.sample(0, 300);
    recorder.sample(0, 301);
    late.set_threshold(300);
    EXPECT_EQ(late.take().samples.size(), 1U);
}

}  // namespace
}  // namespace bc635::traces
