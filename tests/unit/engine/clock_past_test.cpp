// Stamps of clocks that are slewed and stepped: the host's, by the page's record, and a network card's.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "engine/capture/device_clock.hpp"
#include "engine/clock/stamp_converter.hpp"
#include "libbc635/clock/past.hpp"

namespace bc635::clock_past_test {
namespace {

constexpr std::int64_t kEpoch = 1'700'000'000 * kSecond;
HostMoment host;

/// A host on virtual time, with a card that is 1000 s ahead and gains 100 ppm.
class ClockPastTest : public testing::Test {
protected:
    struct Stamp {
        std::int64_t real_ns;
        std::int64_t card_ns;
    };

    ClockPastTest() { start(); }

    void start() {
        host = {kHour, kHour, kEpoch, 50};
        past_ = std::make_unique<ClockPast>();
        stamps_.clear();
        past_->add(host, model());
    }

    std::int64_t card_ns() const { return kEpoch + jumped_ns_ + 1000 * kSecond + host.raw_ns + host.raw_ns / 10'000; }
    ClockModel model() const {
        return {.raw_ns = host.raw_ns,
                .unix_ns = card_ns(),
                .gain = 100e-6,
                .error_ns = 10,
                .fresh_until_raw_ns = host.raw_ns + 2 * kSecond,
                .step_count = jumps_,
                .status = BC635_STATUS_LOCKED,
                .source = source_};
    }

    /// A stamp every 20 ms, and the daemon's note every 100.
    void pass(std::int64_t ms, std::int64_t slew_ppm = 0, bool daemon_runs = true) {
        for (std::int64_t i = 0; i < ms; ++i) {
            host.raw_ns += kMillisecond;
            host.monotonic_ns += kMillisecond + slew_ppm;
            host.real_ns += kMillisecond + slew_ppm;
            if (host.raw_ns % (20 * kMillisecond) == 2 * kMillisecond) {
                stamps_.push_back({host.real_ns, card_ns()});
            }
            if (daemon_runs && host.raw_ns % (100 * kMillisecond) == 0) {
                past_->add(host, model());
            }
        }
    }

    int convert(std::int64_t stamp_ns, bc635_time& time) const {
        return past_->convert(stamp_ns, time, [] { return host; });
    }

    /// Converts those of the last 9 s, each within its bound, and returns the median bound.
    std::uint64_t convert_recent() {
        std::vector<std::uint64_t> bounds;
        for (const Stamp& stamp : stamps_) {
            if (bc635_time time{}; card_ns() - stamp.card_ns < 9 * kSecond) {
                if (convert(stamp.real_ns, time) != 0 ||
                    static_cast<std::uint64_t>(std::abs(time.unix_ns - stamp.card_ns)) > time.error_ns) {
                    ADD_FAILURE() << "at an age of " << card_ns() - stamp.card_ns << ", off by "
                                  << time.unix_ns - stamp.card_ns;
                    break;
                }
                bounds.push_back(time.error_ns);
            }
        }
        std::sort(bounds.begin(), bounds.end());
        return bounds.empty() ? BC635_ERROR_UNKNOWN : bounds[bounds.size() / 2];
    }

    std::int64_t jumped_ns_ = 0;
    std::uint32_t jumps_ = 0;
    std::uint8_t source_ = BC635_SOURCE_CARD;
    std::unique_ptr<ClockPast> past_;
    std::vector<Stamp> stamps_;
};

TEST_F(ClockPastTest, AStampMayBeTenSecondsOldAndNoOlder) {
    pass(40'030, 30);
    EXPECT_LT(convert_recent(), 200U);
    bc635_time time{};
    EXPECT_EQ(convert(host.real_ns - 10 * kSecond, time), 0);
    EXPECT_EQ(convert(host.real_ns - 11 * kSecond, time), -ERANGE);
    EXPECT_EQ(convert(host.real_ns + 1, time), -ERANGE);
}

TEST_F(ClockPastTest, ASlewThatEndsInTheNextStretchIsCovered) {
    pass(1050);
    pass(100, 80'000);
    pass(1000);
    EXPECT_LT(convert_recent(), 200U);
}

TEST_F(ClockPastTest, StepsAreCoveredWhetherOrNotTheDaemonHasSeenThem) {
    for (const std::int64_t step_ns : {kHour, -kHour, 20 * kMicrosecond, -30 * kMillisecond, -kSecond}) {
        SCOPED_TRACE(step_ns);
        start();
        pass(11'020);
        host.real_ns += step_ns;
        pass(30);
        EXPECT_LT(convert_recent(), 200U);
        pass(3000);
        EXPECT_LT(convert_recent(), 200U);
    }
}

TEST_F(ClockPastTest, AnyMixOfSlewsAndStepsIsCovered) {
    std::mt19937 random(635);
    const auto within = [&](std::int64_t most) {
        return std::uniform_int_distribution<std::int64_t>(-most, most)(random);
    };
    for (int round = 0; round < 60 && !HasFailure(); ++round) {
        const std::int64_t length_ms = 400 + within(290);
        pass(length_ms, within(round % 2 == 0 ? 500 : 90'000));
        host.real_ns += round % 3 == 0 ? within(round % 2 == 0 ? kMillisecond : 5 * kSecond) : 0;
        if (round % 10 == 9) {
            convert_recent();
        }
    }
}

TEST_F(ClockPastTest, AJumpOfTheCardIsCoveredBetweenTheReadingsAroundIt) {
    struct Feed : ClockFeed {
        ClockModel model() override { return latest; }
        ClockModel latest;
    };
    // The second jump comes after a reading, but before the note that still has that reading.
    for (const auto& [jump_ns, at_ms] : {std::pair{37 * kSecond, 250}, {-kSecond, 110}}) {
        start();
        Feed feed;
        feed.latest = model();
        StampConverter converter(feed, [] { return host; });
        for (int ms = 1; ms <= 1000; ++ms) {
            pass(1, 0, false);
            if (ms == at_ms) {
                jumped_ns_ += jump_ns;
                ++jumps_;
            }
            if (ms % 100 == 0 && ms != 200) {
                feed.latest = model();
            }
            if (ms % 100 == 0) {
                past_->add(host, feed.latest);
                converter.refresh();
            }
        }
        for (std::size_t i = 0; i < stamps_.size(); ++i) {
            bc635_time converted{};
            ASSERT_EQ(convert(stamps_[i].real_ns, converted), 0);
            for (const bc635_time& time : {converted, converter.time_of(stamps_[i].real_ns)}) {
                EXPECT_LE(static_cast<std::uint64_t>(std::abs(time.unix_ns - stamps_[i].card_ns)), time.error_ns) << i;
                EXPECT_EQ(time.error_ns > 1000, i >= 5 && i < 15) << i;
            }
        }
    }
}

TEST_F(ClockPastTest, WhatNobodyWatchedIsStale) {
    pass(1000);
    bc635_time time{};
    ASSERT_EQ(convert(kEpoch - kSecond, time), 0);
    EXPECT_EQ(time.status, BC635_STATUS_STALE);
    EXPECT_EQ(time.error_ns, BC635_ERROR_UNKNOWN);
    pass(4000, 0, false);
    convert_recent();
    ASSERT_EQ(convert(host.real_ns, time), 0);
    EXPECT_EQ(time.status, BC635_STATUS_STALE);
    ASSERT_EQ(convert(kEpoch + kSecond / 2, time), 0);
    EXPECT_EQ(time.status, BC635_STATUS_LOCKED);
}

TEST_F(ClockPastTest, WithNoCardAStepIsCountedBeforeTheDaemonKnows) {
    source_ = BC635_SOURCE_HOST;
    pass(520);
    const std::int64_t before_ns = host.real_ns;
    host.real_ns += kHour;
    pass(10);
    bc635_time before{};
    bc635_time after{};
    ASSERT_EQ(convert(before_ns, before) + convert(host.real_ns, after), 0);
    EXPECT_EQ(before.unix_ns, before_ns);
    EXPECT_EQ(after.unix_ns, host.real_ns);
    EXPECT_NE(before.step_count, after.step_count);
}

TEST(DeviceClock, StampsHoldThroughAnyMixOfSlewsAndSteps) {
    std::mt19937 random(635);
    const auto within = [&](std::int64_t most) {
        return std::uniform_int_distribution<std::int64_t>(-most, most)(random);
    };
    DeviceClock clock;
    std::int64_t device_ns = kEpoch;
    std::int64_t slew_ppm = 40;
    std::vector<std::pair<std::int64_t, std::int64_t>> unread;
    std::vector<double> bounds;
    clock.add(device_ns, {0, 500});
    for (std::int64_t ms = 1; ms < 60'000; ++ms) {
        if (ms % 1013 == 0) {
            slew_ppm = within(ms % 3 == 0 ? 62'500 : 100);
        }
        if (ms % 2711 == 0) {
            device_ns += within(ms % 2 == 0 ? 5 * kMillisecond : 37 * kSecond);
        }
        device_ns += kMillisecond + slew_ppm;
        unread.emplace_back(device_ns, ms * kMillisecond);
        if (ms % 100 != 0 && ms % 130 != 0) {
            continue;
        }
        clock.add(device_ns, {ms * kMillisecond + within(500), 500});
        for (const auto& [stamp_ns, true_ns] : std::exchange(unread, {})) {
            const std::optional<HostInstant> found = clock.find(stamp_ns, true_ns - kSecond);
            ASSERT_TRUE(found) << true_ns;
            ASSERT_LE(std::abs(found->ns - true_ns), found->error_ns) << true_ns;
            bounds.push_back(found->error_ns);
        }
    }
    std::sort(bounds.begin(), bounds.end());
    EXPECT_LT(bounds[bounds.size() / 2], 5000);
    EXPECT_FALSE(clock.find(kEpoch - kDay, 0));
}

}  // namespace
}  // namespace bc635::clock_past_test
