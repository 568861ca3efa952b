// The estimator against the card's model, which knows the true time.
#include <gtest/gtest.h>

#include <random>

#include "driver/card/time_reader.hpp"
#include "driver/clock/card_tracker.hpp"
#include "libbc635/clock/line.hpp"
#include "tests/unit/driver/rig.hpp"

namespace bc635::clock_test {
namespace {

/// 2017-01-01 00:00:00 UTC, which followed a leap second.
constexpr std::int64_t kNewYear = 1'483'228'800 * kSecond;
/// How often the daemon renews the page.
constexpr std::int64_t kTick = 100 * kMillisecond;

/// Follows a card as the daemon does, and checks what applications would be given.
struct Follower {
    explicit Follower(const model::Options& options = {}, std::int64_t start_ns = rig::kExampleSecond + 1234)
        : machine(options, start_ns), card(std::make_unique<rig::ModelTransport>(machine)), reader(card) {
        tracker.learn(read_reference_facts(card));
    }

    std::int64_t up_to(std::int64_t most) { return static_cast<std::int64_t>(random() % (most + 1)); }
    std::int64_t truth() const { return machine.card.card_time_ns(machine.boot_ns + machine.elapsed_ns); }
    ClockModel model() const { return tracker.model(true, machine.boot_ns + machine.elapsed_ns); }
    bc635_time now() const { return line->at(machine.elapsed_ns); }

    /// A read of 3 us, with the latch anywhere in it. Now and then it is held up, on either side.
    Reading read() {
        Reading reading = reader.require();
        const std::int64_t spare_ns = 3 * kMicrosecond - (reading.raw_after_ns - reading.raw_before_ns);
        const std::int64_t early_ns = up_to(spare_ns);
        reading.raw_before_ns -= early_ns;
        reading.raw_after_ns += spare_ns - early_ns;
        if (up_to(99) < delayed_percent) {
            reading.raw_before_ns -= up_to(1) * up_to(300 * kMicrosecond);
            reading.raw_after_ns += up_to(1) * up_to(300 * kMicrosecond);
        }
        machine.elapsed_ns = reading.raw_after_ns;
        return reading;
    }

    void publish() {
        const CounterScale scale{.ticks = static_cast<std::uint64_t>(machine.elapsed_ns), .raw_ns = machine.elapsed_ns};
        line = maker.make(model(), scale, line ? &*line : nullptr);
    }

    void look() {
        machine.card.interrupt_line();  // So that the model makes a leap that is due.
        for (const bc635_time& time : {now(), model().at(machine.elapsed_ns)}) {
            outside += static_cast<std::uint64_t>(std::abs(time.unix_ns - truth())) > time.error_ns ? 1 : 0;
            widest_ns = std::max(widest_ns, time.error_ns);
        }
    }

    /// Reads so often, and looks at the time once between reads.
    void follow(int readings, std::int64_t interval_ns = kTick) {
        for (int i = 0; i < readings; ++i) {
            tracker.add(read());
            publish();
            const std::int64_t first_ns = up_to(interval_ns);
            machine.elapsed_ns += first_ns;
            look();
            machine.elapsed_ns += interval_ns - first_ns;
        }
    }

    /// The daemon's worst case: it finds each reading a whole tick late, and each line is looked at as it ends.
    void follow_late(int readings, std::int64_t interval_ns) {
        for (int i = 0; i < readings; ++i) {
            const Reading reading = read();
            for (std::int64_t passed_ns = 0; passed_ns < interval_ns; passed_ns += kTick) {
                machine.elapsed_ns += kTick;
                look();
                tracker.add(reading);
                publish();
            }
        }
    }

    rig::Machine machine;
    Card card;
    TimeReader reader;
    CardTracker tracker{TransportInfo{.name = "uio"}};
    LineMaker maker;
    std::optional<ClockLine> line;
    std::mt19937_64 random{635};
    int delayed_percent = 0;
    int outside = 0;
    std::uint64_t widest_ns = 0;
};

TEST(CardClock, AMillionNoisyReadingsAllHoldTheTrueTime) {
    for (const double drift_ppm : {-100.0, 100.0}) {
        for (const std::int64_t interval_ns : {100 * kMillisecond, kSecond}) {
            Follower follower({.behaviour = {.drift_ppm = drift_ppm}});
            follower.delayed_percent = 20;
            follower.follow(interval_ns == kSecond ? 450'000 : 50'000, interval_ns);
            EXPECT_EQ(follower.outside, 0) << drift_ppm << " ppm, every " << interval_ns;
            EXPECT_EQ(follower.tracker.surprises(), 0U);
            EXPECT_EQ(follower.now().step_count, 0U);
            EXPECT_NEAR(follower.model().gain * 1e6, drift_ppm, 1);
        }
    }
}

TEST(CardClock, WithReadsOfThreeMicrosecondsTheBoundStaysUnderFive) {
    for (const double drift_ppm : {-100.0, 100.0}) {
        for (const std::int64_t interval_ns : {100 * kMillisecond, kSecond}) {
            Follower follower({.behaviour = {.drift_ppm = drift_ppm}});
            follower.follow(1, 0);
            follower.follow_late(static_cast<int>(10 * kSecond / interval_ns), interval_ns);
            follower.widest_ns = 0;
            follower.follow_late(3000, interval_ns);
            EXPECT_LT(follower.widest_ns, 5000U) << drift_ppm << " ppm, every " << interval_ns;
            EXPECT_EQ(follower.outside, 0);
            RecordProperty(fmt::format("widest_ns_{}_{}", drift_ppm, interval_ns),
                           static_cast<int>(follower.widest_ns));
        }
    }
}

TEST(CardClock, AJumpIsOneStepAndTheBoundHoldsFromTheNextReading) {
    for (const std::int64_t jump_ns : {100 * kMicrosecond, -100 * kMicrosecond, kSecond, -kHour}) {
        Follower follower({.behaviour = {.drift_ppm = 100}});
        follower.follow(100);
        follower.machine.card.jump(jump_ns);
        follower.follow(100);
        EXPECT_EQ(follower.outside, 0) << jump_ns;
        EXPECT_EQ(follower.now().step_count, 1U) << jump_ns;
        EXPECT_EQ(follower.tracker.surprises(), 1U) << jump_ns;
    }
}

TEST(CardClock, LossOfLockIsHoldoverAndTheBoundCoversTheSteering) {
    Follower follower({.behaviour = {.status = 7}});
    follower.follow(5);
    EXPECT_EQ(follower.now().status, BC635_STATUS_UNSYNCHRONISED);
    follower.machine.change([](model::Behaviour& card) { card.status = 0; });
    follower.follow(300);
    EXPECT_EQ(follower.now().status, BC635_STATUS_LOCKED);
    EXPECT_EQ(follower.now().utc_error_ns, follower.now().error_ns + 5000);

    follower.machine.change([](model::Behaviour& card) { card.status = 1; });
    follower.follow(5);
    follower.machine.change([](model::Behaviour& card) { card.drift_ppm = 30; });
    follower.follow(100);
    EXPECT_EQ(follower.now().status, BC635_STATUS_HOLDOVER);
    EXPECT_EQ(follower.now().utc_error_ns, BC635_ERROR_UNKNOWN);
    EXPECT_EQ(follower.outside, 0);
    EXPECT_EQ(follower.now().step_count, 0U);
}

TEST(CardClock, ARateBeyondTheAssumedWanderIsCountedAndLearnt) {
    Follower follower;
    follower.follow(100);
    follower.machine.change([](model::Behaviour& card) { card.drift_ppm = 80; });
    follower.follow(20);
    EXPECT_GT(follower.tracker.surprises(), 0U);
    follower.outside = 0;
    follower.follow(200);
    EXPECT_EQ(follower.outside, 0);
    EXPECT_NEAR(follower.model().gain * 1e6, 80, 1);
}

TEST(CardClock, ALeapSecondIsAnnouncedAndMadeOnTimeBetweenReadings) {
    for (const int sign : {1, -1}) {
        Follower follower({.settings = {.leap_flag = static_cast<std::int8_t>(sign), .leap_time = kNewYear / kSecond}},
                          kNewYear - 10'050 * kMillisecond);
        follower.follow(50);
        EXPECT_EQ(follower.now().leap, sign);
        follower.follow(100);
        EXPECT_EQ(follower.outside, 0) << sign;
        EXPECT_NEAR(follower.now().unix_ns - follower.machine.boot_ns - follower.machine.elapsed_ns, -sign * kSecond,
                    5000);
        EXPECT_EQ(follower.now().leap, 0);
        EXPECT_EQ(follower.now().step_count, 1U);
        EXPECT_EQ(follower.tracker.surprises(), 0U);
    }
}

TEST(CardClock, ALeapThatTheCardDoesNotMakeIsTakenBack) {
    Follower follower({}, kNewYear - 5 * kSecond);
    follower.follow(10);
    follower.tracker.learn({.gives_time_of_day = true, .leap = {kNewYear, 1}});
    follower.follow(45);
    follower.outside = 0;
    follower.follow(20);
    EXPECT_EQ(follower.outside, 0);
    EXPECT_EQ(follower.now().step_count, 2U);
}

TEST(CardClock, WithoutReadingsItGoesStaleAndTheBoundGrows) {
    Follower follower({.behaviour = {.drift_ppm = -100}});
    follower.follow(100);
    const std::uint64_t fresh_ns = follower.now().error_ns;
    follower.machine.elapsed_ns += kHour;
    EXPECT_EQ(follower.now().status, BC635_STATUS_STALE);
    EXPECT_GT(follower.now().error_ns, fresh_ns + kSecond);
    EXPECT_LE(std::abs(follower.now().unix_ns - follower.truth()), follower.now().error_ns);
    follower.follow(20);
    EXPECT_EQ(follower.now().status, BC635_STATUS_LOCKED);
    EXPECT_EQ(follower.outside, 0);
}

TEST(CardClock, UtcIsClaimedOnlyWhereTheReferenceGivesIt) {
    const auto time_of = [](const model::Options& options) {
        Follower follower(options);
        follower.follow(3);
        return follower.now();
    };
    const bc635_time pps = time_of({.settings = {.mode = 2}});
    EXPECT_EQ(pps.status, BC635_STATUS_LOCKED);
    EXPECT_EQ(pps.utc_error_ns, BC635_ERROR_UNKNOWN);
    EXPECT_EQ(time_of({.settings = {.mode = 1}, .behaviour = {.free_run_flywheels = false}}).status,
              BC635_STATUS_UNSYNCHRONISED);
    EXPECT_EQ(time_of({.year = 2019}).utc_error_ns, BC635_ERROR_UNKNOWN);
    EXPECT_LT(time_of({.hardware = {.gps = true}, .settings = {.mode = 6}}).utc_error_ns, 100'000U);
}

}  // namespace
}  // namespace bc635::clock_test
