#include <bc635/clock.hpp>

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <unistd.h>

#include <random>
#include <thread>

#include "engine/clock/page_writer.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635::page_test {
namespace {

constexpr std::int64_t kAhead = 1'700'000'000 * kSecond;

/// A source that is kAhead of the raw clock, with this much error in the model.
ClockModel model_now(std::int64_t off_ns = 0) {
    const std::int64_t raw_ns = now_ns(CLOCK_MONOTONIC_RAW);
    return {.raw_ns = raw_ns,
            .unix_ns = raw_ns + kAhead + off_ns,
            .error_ns = static_cast<double>(std::abs(off_ns)),
            .fresh_until_raw_ns = raw_ns + kHour,
            .status = BC635_STATUS_LOCKED,
            .source = BC635_SOURCE_CARD};
}

bool holds_truth(const Clock& clock, Time (Clock::*read)() const = &Clock::now) {
    const std::int64_t before_ns = now_ns(CLOCK_MONOTONIC_RAW) + kAhead;
    const Time time = (clock.*read)();
    const auto error_ns = static_cast<std::int64_t>(time.error_ns);
    return time.unix_ns + error_ns >= before_ns && time.unix_ns - error_ns <= now_ns(CLOCK_MONOTONIC_RAW) + kAhead;
}

class ClockPageTest : public daemon::InScratchFolder {
protected:
    /// The page as a writer has it, to stop one at any point.
    MappedPage map_page() {
        std::filesystem::permissions(folder_ / "clock", std::filesystem::perms::owner_all);
        MappedPage mapped;
        EXPECT_EQ(mapped.map(open_file(folder_ / "clock", O_RDWR).get(), PROT_READ | PROT_WRITE), 0);
        return mapped;
    }

    int open_outcome() {
        bc635_clock* clock = nullptr;
        const int outcome = bc635_clock_open(folder_.c_str(), &clock);
        bc635_clock_close(clock);
        return outcome;
    }
};

TEST_F(ClockPageTest, AStampIsConvertedUnlessThePageIsTheFirstReleases) {
    PageWriter writer(folder_);
    writer.publish(model_now(), trusted_counter());
    const std::int64_t before_ns = now_ns(CLOCK_MONOTONIC_RAW) + kAhead;
    const timespec stamp = to_timespec(now_ns(CLOCK_REALTIME));
    const std::int64_t after_ns = now_ns(CLOCK_MONOTONIC_RAW) + kAhead;
    Time time = Clock(folder_).convert(stamp);
    EXPECT_LE(before_ns, time.unix_ns + static_cast<std::int64_t>(time.error_ns));
    EXPECT_GE(after_ns, time.unix_ns - static_cast<std::int64_t>(time.error_ns));
    EXPECT_THROW(Clock(folder_).convert({stamp.tv_sec - 11, 0}), Error);
    EXPECT_THROW(Clock(folder_).convert({stamp.tv_sec, -1}), Error);
    EXPECT_THROW(Clock(folder_).convert({INT64_MAX, 0}), Error);

    make_folder(folder_ / "old", 0700);
    write_atomically(folder_ / "old/clock", read_file(folder_ / "clock", kClockPageSize).substr(0, 4096));
    const Clock old(folder_ / "old");
    EXPECT_TRUE(holds_truth(old));
    EXPECT_EQ(bc635_clock_convert(old.native_handle(), &stamp, &time), -EPROTO);
}

TEST_F(ClockPageTest, EveryWayOfReadingHoldsTheTrueTime) {
    for (const CounterKind counter : {trusted_counter(), CounterKind::kPortable}) {
        PageWriter writer(folder_);
        writer.publish(model_now(), counter);
        const Clock clock(folder_);
        for (int i = 0; i < 1000; ++i) {
            writer.publish(model_now(), counter);
            ASSERT_TRUE(holds_truth(clock));
            ASSERT_TRUE(holds_truth(clock, &Clock::now_unordered));
        }
        const Time time = clock.now();
        EXPECT_EQ(time.source, BC635_SOURCE_CARD);
        EXPECT_EQ(time.utc_error_ns, BC635_ERROR_UNKNOWN);
        EXPECT_LT(time.error_ns, 10'000'000U);
    }
}

TEST_F(ClockPageTest, TimeNeverRunsBackwardsAcrossThreadsWhileTheModelJitters) {
    for (const CounterKind counter : {trusted_counter(), CounterKind::kPortable}) {
        PageWriter writer(folder_);
        writer.publish(model_now(), counter);
        const Clock clock(folder_);
        const std::uint32_t steps = clock.now().step_count;
        std::atomic<std::int64_t> latest_ns{0};
        std::atomic<int> backwards{0};
        std::atomic<int> compared{0};
        std::atomic<bool> done{false};
        const auto read = [&] {
            while (!done) {
                const std::int64_t seen_ns = latest_ns;
                if (const Time time = clock.now(); time.status != BC635_STATUS_STALE && time.step_count == steps) {
                    backwards += time.unix_ns < seen_ns ? 1 : 0;
                    latest_ns = time.unix_ns;
                    ++compared;
                }
            }
        };
        std::thread one(read);
        std::thread other(read);
        std::mt19937 random(635);
        for (int i = 0; i < 20'000 && (i < 300 || compared < 100'000); ++i) {
            writer.publish(model_now(static_cast<std::int64_t>(random() % 200'000) - 100'000), counter);
            std::this_thread::sleep_for(std::chrono::microseconds(200));
        }
        done = true;
        one.join();
        other.join();
        EXPECT_EQ(backwards, 0);
        EXPECT_GE(compared, 100'000);
    }
}

TEST(ClockLines, EachIsNowhereEarlierThanTheLastWhileReadersMayHaveEither) {
    std::mt19937_64 random(635);
    const auto within = [&](std::int64_t most) { return static_cast<std::int64_t>(random() % (2 * most + 1)) - most; };
    LineMaker maker;
    std::optional<ClockLine> last;
    for (std::int64_t raw_ns = kSecond; raw_ns < kHour; raw_ns += 100 * kMillisecond + within(90 * kMillisecond)) {
        const ClockModel model{.raw_ns = raw_ns,
                               .unix_ns = kAhead + raw_ns + within(kMillisecond),
                               .gain = static_cast<double>(within(500)) / 1e6,
                               .fresh_until_raw_ns = raw_ns + kSecond};
        const std::uint64_t ticks = raw_ns * 3;
        const ClockLine line =
            maker.make(model, {.ticks = ticks, .raw_ns = raw_ns, .ns_per_tick = 1.0 / 3}, last ? &*last : nullptr);
        for (const std::int64_t later_ns : {std::int64_t{0}, kHandover}) {
            const Time time = line.at(ticks + 3 * later_ns);
            ASSERT_GE(time.unix_ns, last ? last->at(ticks + 3 * later_ns).unix_ns : 0);
            ASSERT_LE(std::abs(time.unix_ns - model.at(raw_ns + later_ns).unix_ns), time.error_ns);
            ASSERT_EQ(time.step_count, 0U);
        }
        last = line;
    }
}

TEST_F(ClockPageTest, AJumpOrAnotherCounterIsAStep) {
    PageWriter writer(folder_);
    writer.publish(model_now(), CounterKind::kPortable);
    const Clock clock(folder_);
    writer.publish(model_now(-kHour), CounterKind::kPortable);
    EXPECT_EQ(clock.now().step_count, 1U);
    writer.publish(model_now(), trusted_counter());
    EXPECT_EQ(clock.now().step_count, 2U);
    EXPECT_TRUE(holds_truth(clock));
}

TEST_F(ClockPageTest, AWriterThatDiesInMidUpdateLeavesAStaleTimeAndANewOneIsFound) {
    PageWriter dead(folder_);
    dead.publish(model_now(), trusted_counter());
    const Clock clock(folder_);
    const MappedPage mapped = map_page();
    ClockPage& page = *mapped.page;

    // While it fills the other slot.
    page.slots[1 - page_state::slot(page.state)].store({.core = {.plain_ticks = UINT64_MAX, .unix_ns = 42}});
    EXPECT_TRUE(holds_truth(clock));
    // Between raising the flag and switching.
    page.handover_end_ticks = read_ticks(trusted_counter());
    page.state |= page_state::kHandingOver;
    EXPECT_EQ(clock.now().status, BC635_STATUS_STALE);
    EXPECT_TRUE(holds_truth(clock));

    PageWriter next(folder_);
    for (int i = 0; i < 1000 && clock.now().status == BC635_STATUS_STALE; ++i) {
        next.publish(model_now(), trusted_counter());
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    EXPECT_EQ(clock.now().status, BC635_STATUS_LOCKED);
    EXPECT_EQ(clock.now().step_count, 1U);
    EXPECT_TRUE(holds_truth(clock));
}

TEST_F(ClockPageTest, ANewWriterIsAStepForAClockThatOpensLaterToo) {
    for (const std::uint32_t writers_before : {0U, 1U, 2U}) {
        PageWriter writer(folder_);
        writer.publish(model_now(), trusted_counter());
        EXPECT_EQ(Clock(folder_).now().step_count, writers_before);
    }
}

TEST_F(ClockPageTest, AWriterThatEndsLeavesThePageStaleAtOnce) {
    PageWriter(folder_).publish(model_now(), trusted_counter());
    const Clock clock(folder_);
    EXPECT_EQ(clock.now().status, BC635_STATUS_STALE);
    EXPECT_TRUE(holds_truth(clock));
}

TEST_F(ClockPageTest, OpeningSaysWhatIsWrongAndTheWriterReplacesADamagedPage) {
    EXPECT_EQ(open_outcome(), -ENOENT);
    EXPECT_TRUE(daemon::fails_with([&] { const Clock clock(folder_); }, "start bc635d"));
    PageWriter writer(folder_);
    const auto outcome_after = [&](const std::function<void(PageHeading&)>& damage) {
        writer.publish(model_now(), CounterKind::kPortable);
        EXPECT_EQ(open_outcome(), 0);
        damage(map_page().page->heading);
        return open_outcome();
    };
    EXPECT_EQ(outcome_after([](PageHeading& heading) { heading.magic[0] = 'x'; }), -EBADMSG);
    EXPECT_EQ(outcome_after([](PageHeading& heading) { ++heading.version; }), -EPROTO);
    EXPECT_EQ(outcome_after([](PageHeading& heading) { heading.boot_id[0] = 'x'; }), -ESTALE);
    EXPECT_EQ(outcome_after([&](PageHeading&) { std::filesystem::resize_file(folder_ / "clock", 0); }), -EBADMSG);
    EXPECT_EQ(outcome_after([](PageHeading&) {}), 0);
    EXPECT_EQ(bc635_clock_open(nullptr, nullptr), -EINVAL);
    EXPECT_EQ(bc635_clock_now(nullptr, nullptr), -EINVAL);
}

TEST_F(ClockPageTest, ALeapSecondIsMadeByTheReaderAlone) {
    PageWriter writer(folder_);
    ClockModel model = model_now();
    model.leap = {model.unix_ns + 20 * kMillisecond, 1};
    writer.publish(model, CounterKind::kPortable);
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
    const Time time = Clock(folder_).now();
    EXPECT_EQ(time.step_count, 1U);
    EXPECT_LE(time.unix_ns, now_ns(CLOCK_MONOTONIC_RAW) + kAhead - kSecond + kMicrosecond);
}

}  // namespace
}  // namespace bc635::page_test
