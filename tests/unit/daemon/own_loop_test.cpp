#include <fcntl.h>
#include <unistd.h>

#include <cstring>
#include <random>

#include "analysis/judge/gate.hpp"
#include "daemon/applications/memory_reader.hpp"
#include "libbc635/loop/writer.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::daemon {
namespace {

/// Both sides of one loop's memory, with a period of 1 ms and a clock that the test moves.
class LoopMemory : public testing::Test {
protected:
    static constexpr std::int64_t kOpenedNs = 1000 * kSecond;
    static constexpr std::int64_t kUnixOffsetNs = 1'700'000'000 * kSecond;

    static std::int64_t due_of(std::int64_t cycle) { return kOpenedNs + (cycle + 1) * kMillisecond; }

    static std::pair<int, int> where() { return {77, 1}; }

    void run_cycle(std::int64_t cycle, std::int64_t latency_ns, std::int64_t runtime_ns = 50'000) {
        now_ = std::max(now_, due_of(cycle) + latency_ns);
        writer_->woke(due_of(cycle), now_, where);
        writer_->done(now_ += runtime_ns);
    }
    void start_daemon() { reader_ = std::make_unique<MemoryReader>(*memory_, hello_, now_); }
    Result read_part(bool is_last = false) {
        late_ = reader_->read({now_, kUnixOffsetNs, 2 * kMillisecond, is_last});
        return reader_->take();
    }

    static std::string_view verdict(const Result& result, std::string_view limit) {
        return name_of(check_limits({"run", result}, {"latency"}, {parse_limits(limit, LimitOn::kFigure)}).outcome());
    }

    void SetUp() override { start_daemon(); }

    loops::Hello hello_{
        .period_ns = kMillisecond, .deadline_ns = 900'000, .opened_ns = kOpenedNs, .unix_offset_ns = kUnixOffsetNs};
    std::int64_t now_ = kOpenedNs;
    std::unique_ptr<loops::Memory> memory_ = std::make_unique<loops::Memory>();
    std::unique_ptr<loops::Writer> writer_ = std::make_unique<loops::Writer>(*memory_, hello_, true);
    std::unique_ptr<MemoryReader> reader_;
    std::vector<LateWakeup> late_;
};

TEST_F(LoopMemory, BothSidesCountEverySampleAlsoWhenTheRingOverflowsAndTheDaemonChanges) {
    std::mt19937 random(1);
    Series latency;
    std::uint64_t misses = 0;
    Result live;
    for (int cycle = 0; cycle < 60'000; ++cycle) {
        const std::int64_t latency_ns = static_cast<std::int64_t>(random() % 300) * 1000 - 5000;
        const std::int64_t runtime_ns = cycle % 100 == 0 ? 700'000 : 50'000;
        run_cycle(cycle, latency_ns, runtime_ns);
        latency.add_sample(latency_ns);
        misses += latency_ns + runtime_ns > hello_.deadline_ns ? 1 : 0;
        if (cycle == 100 || cycle == 20'000 || cycle == 59'999) {
            live.merge(read_part());
            start_daemon();
        }
    }
    ASSERT_GT(memory_->spill_writes, 0U);
    EXPECT_EQ(reader_->given(), (MemoryReader::Counts{60'000, 60'000}));
    for (const Result& result : {live, writer_->result()}) {
        const Series& series = result.series[0];
        EXPECT_EQ(series.histogram, latency.histogram);
        EXPECT_EQ(std::tie(series.min_ns, series.max_ns, series.early),
                  std::tie(latency.min_ns, latency.max_ns, latency.early));
        EXPECT_NEAR(series.mean_ns.value(), latency.mean_ns.value(), 0.001);
        EXPECT_NEAR(series.stddev_ns.value(), latency.stddev_ns.value(), 0.001);
        EXPECT_EQ(series.missed, 0U);
        EXPECT_EQ(result.series[1].count(), 60'000U);
        EXPECT_EQ(result.series[1].max_ns, 700'000);
        EXPECT_EQ(result.figures["deadline_misses"], Value(misses));
        EXPECT_TRUE(result.complete);
    }
}

TEST_F(LoopMemory, CatchingUpGivesASampleForEachCycleAndOneSpike) {
    read_part();
    run_cycle(0, 0, 5 * kMillisecond);
    for (int cycle = 1; cycle < 20; ++cycle) {
        run_cycle(cycle, 0, 0);
    }
    const Result part = read_part();
    EXPECT_EQ(part.series[0].count(), 20U);
    EXPECT_EQ(part.series[0].missed, 0U);
    EXPECT_EQ(part.series[0].max_ns, 4 * kMillisecond);
    EXPECT_EQ(part.figures["deadline_misses"], Value(5));
    ASSERT_EQ(late_.size(), 1U);
    EXPECT_EQ(std::tuple(late_[0].due_ns(), late_[0].thread, late_[0].cpu), std::tuple(due_of(1), 77, 1));
}

TEST_F(LoopMemory, SkippedCyclesAreAsLateAsTheWakeupThatFollows) {
    run_cycle(0, 3'500'000, 0);
    run_cycle(4, 0);
    run_cycle(2, 0);  // Cycles that were run are not missed when the due time jumps back and forth.
    run_cycle(5, 0);
    for (const Result& result : {read_part(), writer_->result()}) {
        const Series& series = result.series[0];
        EXPECT_EQ(std::tuple(series.count(), series.missed, series.unarmed), std::tuple(4U, 3U, 0U));
        EXPECT_EQ(
            series.missed_histogram.buckets(),
            (std::vector<Bucket>{{1'000'000, 1'001'000, 1}, {2'000'000, 2'001'000, 1}, {3'000'000, 3'001'000, 1}}));
    }
}

TEST_F(LoopMemory, AStallShowsAtFullLengthHoweverTheLoopGoesOn) {
    for (const std::string_view style :
         {"works and skips", "waits and skips", "leaves out done", "starts a new grid"}) {
        for (const std::int64_t ms : {5, 45, 500}) {
            SCOPED_TRACE(fmt::format("{} for {} ms", style, ms));
            memory_ = std::make_unique<loops::Memory>();
            writer_ = std::make_unique<loops::Writer>(*memory_, hello_, true);
            start_daemon();
            read_part();
            writer_->woke(due_of(0), due_of(0), where);
            if (style != "leaves out done") {
                writer_->done(due_of(style == "works and skips" ? ms : 0) + 1000);
            }
            now_ = due_of(ms + 1) + (style == "starts a new grid" ? 1234 : 0);
            writer_->woke(now_, now_, where);
            for (const Result& result : {read_part(), writer_->result()}) {
                EXPECT_EQ(std::tuple(result.series[0].count(), result.series[0].missed), std::tuple(2U, ms));
                for (const char* figure : {"max", "p99.99"}) {
                    EXPECT_EQ(verdict(result, fmt::format("{}={}us", figure, ms * 980)), "fail");
                    EXPECT_EQ(verdict(result, fmt::format("{}={}us", figure, ms * 1020)), "pass");
                }
            }
            ASSERT_EQ(late_.size(), 1U);
            EXPECT_EQ(std::tuple(late_[0].due_ns(), late_[0].last_skipped_ns, late_[0].woke_ns, late_[0].cpu),
                      std::tuple(due_of(1), due_of(ms), now_, 1));
        }
    }
}

TEST_F(LoopMemory, ClosingEndsACycleThatHung) {
    writer_->woke(due_of(0), due_of(0), where);
    writer_->close(now_ = due_of(1500) + 1);
    for (const Result& result : {read_part(true), writer_->result()}) {
        EXPECT_EQ(std::tuple(result.series[0].count(), result.series[0].missed), std::tuple(1U, 1500U));
        EXPECT_EQ(result.series[1].max_ns, 1500 * kMillisecond + 1);
        EXPECT_EQ(result.figures["deadline_misses"], Value(1));
        EXPECT_EQ(verdict(result, "max=1400ms"), "fail");
    }
}

TEST_F(LoopMemory, ClosingInTimeAddsNothing) {
    writer_->woke(due_of(0), due_of(0), where);
    writer_->close(due_of(0) + 1000);
    const Result result = writer_->result();
    EXPECT_EQ(result.series[0].missed + result.series[1].count() + result.warnings.size(), 0U);
}

TEST_F(LoopMemory, ClosingLongAfterTheLastCycleIsStated) {
    run_cycle(0, 0);
    writer_->close(due_of(1500));
    EXPECT_EQ(writer_->result().series[0].missed, 0U);
    EXPECT_EQ(writer_->result().warnings, std::vector<std::string>{loops::kClosedLateWarning});
}

TEST_F(LoopMemory, TheNextCyclesDueTimeProvesNoLimit) {
    for (int cycle = 0; cycle < 10; ++cycle) {
        writer_->woke(due_of(cycle + 1), due_of(cycle) + 500'000, where);
    }
    EXPECT_EQ(verdict(writer_->result(), "max=100us"), "unproven");
    EXPECT_EQ(verdict(writer_->result(), "missed=0"), "pass");
}

TEST_F(LoopMemory, OfAFloodOfSpikesFewAreLoggedWithTheWorstAndAllAreCounted) {
    now_ += kMinute;
    for (int cycle = 0; cycle < 5000; ++cycle) {
        now_ += 100 * kMicrosecond;
        writer_->woke(now_ - (cycle == 4999 ? 9 : 3) * kMillisecond, now_, where);
    }
    const Result part = read_part();
    EXPECT_LE(late_.size(), 256U);
    EXPECT_EQ(std::ranges::max(late_, {}, &LateWakeup::latency_ns).latency_ns, 9 * kMillisecond);
    EXPECT_EQ(late_.size() + part.spikes.culprits.at(0).spikes, 5000U);
}

TEST_F(LoopMemory, AHangShowsWhileItLastsAndIsThenCountedOnce) {
    now_ += kSecond;
    read_part();
    EXPECT_TRUE(reader_->overdue().series.empty());
    writer_->woke(now_, now_, where);
    now_ += 501 * kMillisecond;
    EXPECT_EQ(read_part().series[0].count(), 1U);
    const Result stall = reader_->overdue();
    EXPECT_FALSE(stall.complete);
    EXPECT_EQ(stall.series.at(0).max_ns, 500 * kMillisecond);
    EXPECT_EQ(stall.series.at(0).missed, 500U);
    EXPECT_EQ(stall.series.at(1).max_ns, 501 * kMillisecond);
    writer_->done(now_);
    writer_->done(now_);
    EXPECT_EQ(read_part().series[1].count(), 1U);
    EXPECT_TRUE(reader_->overdue().series.empty());
}

TEST_F(LoopMemory, ADueTimeOfAnotherClockIsMissedAndExplained) {
    for (const std::int64_t due_ns : {now_ + kUnixOffsetNs, kUnbounded, -kUnbounded - 1}) {
        writer_->woke(due_ns, now_, where);
        writer_->done(now_);
    }
    for (const Result& result : {read_part(), writer_->result()}) {
        EXPECT_EQ(std::pair(result.series[0].count(), result.series[0].missed),
                  (std::pair<std::uint64_t, std::uint64_t>(0, 3)));
        EXPECT_NE(result.warnings.at(0).find("CLOCK_MONOTONIC"), std::string::npos);
    }
}

TEST_F(LoopMemory, AWriteThatTheProgramDiedInHoldsNothingBack) {
    for (int cycle = 0; cycle < 20'000; ++cycle) {
        run_cycle(cycle, 0);
    }
    ++memory_->spill_writes;
    Result live = read_part();
    EXPECT_FALSE(reader_->overdue().complete);
    live.merge(read_part(true));
    EXPECT_EQ(live.series[0].count(), 20'000U);
}

TEST_F(LoopMemory, TheOutputsTimelineCoarsensAndKeepsEverySample) {
    for (int second = 0; second < 5000; ++second) {
        run_cycle(second * 1000, second == 4000 ? 9000 : 1000);
    }
    const std::vector<TimelineSlot> timeline = writer_->result().series[0].timeline;
    std::uint64_t count = 0;
    for (const TimelineSlot& slot : timeline) {
        const std::int64_t into_ns = due_of(4'000'000) + kUnixOffsetNs - slot.start_unix_ns;
        EXPECT_EQ(slot.max_ns, into_ns >= 0 && into_ns < 16 * kSecond ? 9000 : 1000);
        count += slot.count;
    }
    EXPECT_EQ(count, 5000U);
}

TEST_F(LoopMemory, WhateverIsScribbledBothSidesGiveAResultThatCanBeReadBack) {
    std::mt19937_64 random(2);
    for (int cycle = 0; cycle < 17'000; ++cycle) {
        run_cycle(cycle, cycle % 100);
    }
    auto* const bytes = reinterpret_cast<char*>(memory_.get());
    const auto place_of = [&](const void* member) { return static_cast<const char*>(member) - bytes; };
    const std::array places{place_of(bytes), place_of(&memory_->tail), place_of(&memory_->ring),
                            place_of(&memory_->spill)};
    // A short stretch of the ring keeps this quick.
    memory_->head = 40;
    const std::string sound(bytes, sizeof(loops::Memory));
    int damaged = 0;
    for (int round = 0; round < 200; ++round) {
        sound.copy(bytes, sound.size());
        const std::uint64_t word = random() >> (round % 3 * 20);
        std::memcpy(bytes + places.at(round % 4) + random() % 14 * 8, &word, sizeof word);
        start_daemon();
        Result part = read_part(true);
        part.merge(reader_->overdue());
        damaged += reader_->damage().empty() ? 0 : 1;
        EXPECT_NO_THROW(result_from_value(to_value(part))) << round;
        EXPECT_NO_THROW(result_from_value(to_value(writer_->result()))) << round;
    }
    EXPECT_GT(damaged, 50);
}

TEST(LoopMemoryFile, OnlyMemoryThatCannotShrinkIsMapped) {
    const auto memory = [](off_t size, int seals) {
        Fd file(memfd_create("test", MFD_CLOEXEC | MFD_ALLOW_SEALING));
        EXPECT_TRUE(ftruncate(file.get(), size) == 0 && fcntl(file.get(), F_ADD_SEALS, seals) == 0);
        return file;
    };
    std::array<int, 2> ends{};
    ASSERT_EQ(pipe(ends.data()), 0);
    EXPECT_TRUE(MemoryReader::map(memory(sizeof(loops::Memory), F_SEAL_SHRINK).get()));
    for (const Fd& file : {memory(sizeof(loops::Memory), F_SEAL_GROW), memory(4096, F_SEAL_SHRINK), Fd(ends[0]),
                           Fd(ends[1]), open_file("/dev/zero", O_RDWR), open_file(BC635_SOURCE_DIR, O_RDONLY)}) {
        EXPECT_TRUE(fails_with([&] { MemoryReader::map(file.get()); }, "not sealed memory"));
    }
}

/// A loop's thread on two CPUs. Times are in milliseconds.
class LoopCauses : public testing::Test {
protected:
    using Type = TraceEvent::Type;
    static constexpr int kLoop = 7;
    static constexpr int kHog = 9;

    static std::string_view name_of(int pid) { return pid == kLoop ? "control" : pid == kHog ? "hog" : "swapper"; }

    void add(int cpu, int ms, Type type, int number = -1, bool preempted = false) {
        const bool switches = type == Type::kSwitch;
        events_.at(cpu).push_back({ms * kMillisecond, type, running_.at(cpu), number,
                                   switches ? name_of(running_.at(cpu)) : kLocalTimerName, name_of(number), preempted});
        running_.at(cpu) = switches ? number : running_.at(cpu);
    }
    void wake(int cpu, int ms) {
        add(cpu, ms, Type::kIrqEntry);
        add(cpu, ms, Type::kWaking, kLoop);
        add(cpu, ms, Type::kIrqExit);
    }

    /// Of the cycle that was due at 10.
    std::string told(int woke_ms, int done_ms, int cpu = 0, int last_skipped_ms = 0, int resumed_ms = 0) {
        const LateWakeup wakeup{
            woke_ms * kMillisecond,         (woke_ms - 10) * kMillisecond, done_ms * kMillisecond, cpu, kLoop,
            last_skipped_ms * kMillisecond, resumed_ms * kMillisecond};
        const auto replay = [&](int where, const Holdup& holdup) { return causes_of(events_.at(where), holdup); };
        std::string text;
        for (const Cause& cause :
             causes_in(stretches_of({{0, events_[0]}, {1, events_[1]}}, wakeup), kLoop, "control", replay)) {
            text += cause.name + " " + std::to_string(cause.duration_ns / kMillisecond) +
                    (cause.owner.empty() ? "" : " (" + cause.owner + ")") + "; ";
        }
        return text;
    }

    std::array<std::vector<TraceEvent>, 2> events_{{{TraceEvent{}}, {TraceEvent{}}}};
    std::array<int, 2> running_{kLoop, 0};
};

TEST_F(LoopCauses, ATaskThatHeldTheCpuIsNamed) {
    add(0, 9, Type::kSwitch, kHog);
    wake(0, 10);
    add(0, 30, Type::kSwitch, kLoop);
    EXPECT_EQ(told(30, 9), "hog 20; ");
}

TEST_F(LoopCauses, ItsOwnWorkIsNotTakenForFirmware) {
    add(0, 12, Type::kSwitch, kHog, true);
    add(0, 15, Type::kSwitch, kLoop);
    EXPECT_EQ(told(30, 30), "control 17 (the loop's own work); hog 3; ");
}

TEST_F(LoopCauses, TheWaitAfterSkippingIsToldFromTheOverrun) {
    add(0, 24, Type::kSwitch, kHog);
    wake(0, 30);
    add(0, 32, Type::kSwitch, kLoop);
    EXPECT_EQ(told(32, 24, 0, 20, 30),
              "control 14 (the loop's own work); the loop skipped to its next cycle 6; hog 2; ");
}

TEST_F(LoopCauses, NoBystanderIsBlamedWhileItSleeps) {
    add(0, 9, Type::kSwitch, kHog);
    add(0, 14, Type::kIrqEntry);
    add(0, 14, Type::kIrqExit);
    wake(0, 29);
    add(0, 30, Type::kSwitch, kLoop);
    for (const int done_ms : {9, 30}) {
        EXPECT_EQ(told(30, done_ms), "the loop was asleep, blocked or stopped 19; hog 1; ");
    }
}

TEST_F(LoopCauses, ALateInterruptCannotBeToldFromALongSleep) {
    add(0, 9, Type::kSwitch, 0);
    wake(0, 30);
    add(0, 30, Type::kSwitch, kLoop);
    EXPECT_EQ(told(30, 9), "exit from idle 20 (or the loop slept past its due time); ");
}

TEST_F(LoopCauses, TheCpuThatItWasPulledFromAnswersForTheWait) {
    add(0, 9, Type::kSwitch, kHog);
    wake(0, 10);
    add(0, 25, Type::kIrqEntry);
    add(0, 25, Type::kIrqExit);
    add(1, 30, Type::kSwitch, kLoop);
    EXPECT_EQ(told(30, 9, 1), "hog 20; ");
}

TEST_F(LoopCauses, WhatTheTraceLacksIsNotGuessed) {
    add(0, 25, Type::kResume);
    add(0, 27, Type::kIrqEntry);
    add(0, 27, Type::kIrqExit);
    EXPECT_EQ(told(30, 30), "no trace 15; control 5 (the loop's own work); ");
    EXPECT_EQ(told(30, 30, 5), "no trace 20; ");
}

}  // namespace
}  // namespace bc635::daemon
