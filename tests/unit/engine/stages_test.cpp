#include <gtest/gtest.h>
#include <sys/socket.h>

#include <random>

#include "engine/measure/staged_stream.hpp"
#include "tests/unit/samples.hpp"

namespace bc635 {
namespace {

enum class Step { kIn, kWaking, kLost };
using Steps = std::vector<std::pair<Step, std::int64_t>>;

/// The alarm is due at 100, and the sampler has it at 200.
std::array<Sighting, 2> sightings_in(const Steps& steps, bool waited = true) {
    StageFinder finder(100, 200, waited);
    for (const auto& [step, time_ns] : steps) {
        const std::array<std::uint64_t, 2> words{static_cast<std::uint64_t>(time_ns)};
        finder.see({step == Step::kLost ? PERF_RECORD_LOST : PERF_RECORD_SAMPLE, 0,
                    std::span(words).first(step == Step::kWaking ? 1 : 2)});
    }
    return finder.sightings();
}

std::string stages_in(const Steps& steps, bool waited = true) {
    const auto text = [](const Sighting& seen) {
        return seen.latency_ns ? std::to_string(*seen.latency_ns) : seen.record_lost ? "lost" : "none";
    };
    const auto [irq, thread] = sightings_in(steps, waited);
    return text(irq) + " " + text(thread);
}

TEST(Stages, OnlyTheWakeUpThatEndsTheTimersWaitCounts) {
    using enum Step;
    EXPECT_EQ(stages_in({{kWaking, 105}, {kIn, 130}}), "5 30");
    // Preempted before and after.
    EXPECT_EQ(stages_in({{kIn, 3}, {kWaking, 105}, {kIn, 130}, {kIn, 190}}), "5 30");
    // Never switched out, until after it had the alarm.
    EXPECT_EQ(stages_in({{kWaking, 105}, {kIn, 220}}), "5 none");
    // Due before the wait began; and a wait of which the kernel kept no record.
    EXPECT_EQ(stages_in({}, false), "none none");
    EXPECT_EQ(stages_in({{kIn, 130}}, false), "none 30");
    EXPECT_EQ(stages_in({}), "lost lost");
    // SIGSTOP, and SIGCONT.
    EXPECT_EQ(stages_in({{kWaking, 20}, {kIn, 21}, {kWaking, 180}, {kIn, 190}}), "none 90");
    // Woken from another CPU; and a full ring.
    EXPECT_EQ(stages_in({{kIn, 130}}), "lost 30");
    EXPECT_EQ(stages_in({{kLost, 5}, {kWaking, 105}, {kIn, 130}}), "lost lost");
}

TEST(Stages, AreInOrderWhateverTheRecordsSay) {
    std::mt19937_64 random(13);
    int whole = 0;
    for (int round = 0; round < 20'000; ++round) {
        Steps steps(random() % 8);
        for (auto& step : steps) {
            step = {static_cast<Step>(random() % 3), random() % 250};
        }
        const auto [irq, thread] = sightings_in(steps);
        ASSERT_TRUE(std::ranges::is_sorted(
            std::array<std::int64_t, 4>{0, irq.latency_ns.value_or(0), thread.latency_ns.value_or(100), 100}));
        whole += irq.latency_ns && thread.latency_ns ? 1 : 0;
    }
    EXPECT_GT(whole, 100);
}

TEST(Stages, EachCountsTheAlarmsThatItWaitedForAndALateOneIsOneSpike) {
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
    EXPECT_EQ(counts, (decltype(counts){{2, 4, 2, 1, 1}, {3, 5, 5, 0, 0}, {4, 8, 8, 0, 0}}));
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

TEST(PerfLender, RefusesWhatIsNotOnItsList) {
    EXPECT_TRUE(samples::contains(lenders_answer({static_cast<PerfKind>(4)}), "cannot read"));
    EXPECT_TRUE(samples::contains(lenders_answer({}, 5), "cannot read"));
}

}  // namespace
}  // namespace bc635
