#include <gtest/gtest.h>
#include <sys/socket.h>
#include <unistd.h>

#include <random>

#include "engine/measure/staged_stream.hpp"
#include "tests/unit/samples.hpp"

namespace bc635 {
namespace {

/// The records of perf_event_open(2).
enum class Step { kSleep, kPreempted, kIn, kWaking, kLost };
using Steps = std::vector<std::pair<Step, std::int64_t>>;

/// The alarm is due at 100, and the sampler has it at 200.
std::array<Sighting, 2> sightings_in(const Steps& steps) {
    constexpr std::array<std::pair<std::uint32_t, std::uint16_t>, 5> kHeaders{
        {{14, 1U << 13}, {14, 1U << 13 | 1U << 14}, {14, 0}, {9, 1}, {2, 0}}};
    StageFinder finder(100, 200);
    for (const auto& [step, time_ns] : steps) {
        const std::array words{static_cast<std::uint64_t>(time_ns)};
        const auto [type, misc] = kHeaders.at(static_cast<std::size_t>(step));
        finder.see({type, misc, words});
    }
    return finder.sightings();
}

std::string stages_in(const Steps& steps) {
    const auto text = [](const Sighting& seen) {
        return seen.latency_ns ? std::to_string(*seen.latency_ns) : seen.record_lost ? "lost" : "none";
    };
    const auto [irq, thread] = sightings_in(steps);
    return text(irq) + " " + text(thread);
}

TEST(Stages, OnlyTheWakeUpThatEndsTheTimersWaitCounts) {
    using enum Step;
    EXPECT_EQ(stages_in({{kSleep, 10}, {kWaking, 105}, {kIn, 130}}), "5 30");
    // Others are woken while it runs, and it is preempted before and after.
    EXPECT_EQ(stages_in({{kWaking, 1},
                         {kPreempted, 2},
                         {kIn, 3},
                         {kSleep, 10},
                         {kWaking, 105},
                         {kIn, 130},
                         {kWaking, 140},
                         {kPreempted, 150},
                         {kIn, 190}}),
              "5 30");
    // Preempted with its timer armed; and before it could arm it.
    EXPECT_EQ(stages_in({{kPreempted, 10}, {kWaking, 105}, {kIn, 130}}), "5 30");
    EXPECT_EQ(stages_in({{kPreempted, 10}, {kIn, 130}, {kWaking, 135}}), "none 30");
    // Never switched out, until after it had the alarm.
    EXPECT_EQ(stages_in({{kWaking, 105}, {kPreempted, 210}, {kIn, 220}}), "none none");
    // SIGSTOP, and SIGCONT.
    EXPECT_EQ(stages_in({{kSleep, 10}, {kWaking, 20}, {kIn, 21}, {kSleep, 22}, {kWaking, 180}, {kIn, 190}}), "none 90");
    // Woken from another CPU; and a full ring.
    EXPECT_EQ(stages_in({{kSleep, 10}, {kIn, 130}}), "lost 30");
    EXPECT_EQ(stages_in({{kLost, 5}, {kSleep, 10}, {kWaking, 105}, {kIn, 130}}), "lost lost");
}

TEST(Stages, AreInOrderWhateverTheRecordsSay) {
    std::mt19937_64 random(13);
    int whole = 0;
    for (int round = 0; round < 20'000; ++round) {
        Steps steps(random() % 8);
        for (auto& step : steps) {
            step = {static_cast<Step>(random() % 5), random() % 250};
        }
        const auto [irq, thread] = sightings_in(steps);
        ASSERT_TRUE(std::ranges::is_sorted(
            std::array<std::int64_t, 4>{0, irq.latency_ns.value_or(0), thread.latency_ns.value_or(100), 100}));
        whole += irq.latency_ns && thread.latency_ns ? 1 : 0;
    }
    EXPECT_GT(whole, 100);
}

TEST(Stages, EachAccountsForEveryAlarmAndALateOneIsOneSpike) {
    Recorder recorder(3, 1000, 12);
    LateSamples& late = recorder.keep_late_samples(100);
    recorder.sample(2, 5500, 5, {}, std::array{Sighting{200}, Sighting{3200}});
    recorder.sample(2, 50, 0, {}, std::array{Sighting{}, Sighting{}});
    recorder.sample(2, 1050, 1, {}, std::array{Sighting{.record_lost = true}, Sighting{40}});
    recorder.sample(2, 9500, 9, {}, std::array{Sighting{9100}, Sighting{9200}});  // Three alarms are left.
    EXPECT_TRUE(recorder.full());
    std::vector<std::array<std::uint64_t, 5>> counts;
    for (const Series& one : recorder.collect().stages) {
        counts.push_back({one.count(), one.missed, one.missed_histogram.count(), one.unarmed, one.overruns});
    }
    EXPECT_EQ(counts, (decltype(counts){{2, 10, 2, 7, 1}, {3, 9, 5, 4, 0}, {4, 8, 8, 0, 0}}));
    EXPECT_EQ(late.take().samples.size(), 3U);
}

std::string lenders_answer(PerfRequest request, std::size_t bytes = sizeof(PerfRequest)) {
    std::array<int, 2> ends{};
    EXPECT_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends.data()), 0);
    const Fd own(ends[0]);
    send(own.get(), &request, bytes, 0);
    answer_perf_request(Fd(ends[1]));
    return read_all(own.get(), "the answer", 4096);
}

TEST(PerfLender, RefusesAnothersThreadAndWhatItCannotRead) {
    for (const pid_t thread : {getppid(), 0, -1}) {
        EXPECT_TRUE(samples::contains(lenders_answer({PerfKind::kWakeups, 0, thread}), "of the process that asks"));
    }
    EXPECT_TRUE(samples::contains(lenders_answer({PerfKind::kWakeups, -1, gettid()}), "cannot read"));
    EXPECT_TRUE(samples::contains(lenders_answer({static_cast<PerfKind>(3)}), "cannot read"));
    EXPECT_TRUE(samples::contains(lenders_answer({}, 5), "cannot read"));
}

}  // namespace
}  // namespace bc635
