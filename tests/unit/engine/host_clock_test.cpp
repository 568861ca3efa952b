// The host's clock as it is stepped and slewed: served for itself, and under packet stamps.
#include <gtest/gtest.h>

#include <cmath>

#include "engine/clock/host_tracker.hpp"
#include "engine/clock/stamp_converter.hpp"

namespace bc635::host_clock_test {
namespace {

constexpr std::int64_t kEpoch = 1'700'000'000 * kSecond;
HostMoment host;

/// A host on virtual time, with a card that is 1000 s ahead and gains 100 ppm.
class HostClockTest : public testing::Test, public ClockFeed {
protected:
    struct Packet {
        std::int64_t stamp_ns;
        std::int64_t card_ns;
    };

    HostClockTest() { host = {kSecond, kSecond, kEpoch, 50}; }

    static void pass(std::int64_t raw_ns, double slew_ppm = 0) {
        const std::int64_t slewed_ns = raw_ns + std::llround(static_cast<double>(raw_ns) * slew_ppm / 1e6);
        host = {host.raw_ns + raw_ns, host.monotonic_ns + slewed_ns, host.real_ns + slewed_ns, host.error_ns};
    }
    static HostMoment moment() { return host; }

    std::int64_t card_ns() const { return kEpoch + 1000 * kSecond + host.raw_ns + host.raw_ns / 10'000 + jumped_ns_; }
    Packet packet() const { return {host.real_ns, card_ns()}; }
    ClockModel model() override {
        return {.raw_ns = host.raw_ns,
                .unix_ns = card_ns() + model_off_ns_,
                .gain = 100e-6,
                .error_ns = static_cast<double>(10 + std::abs(model_off_ns_)),
                .fresh_until_raw_ns = host.raw_ns + kSecond,
                .leap = leap_,
                .step_count = jumped_ns_ != 0 ? 1U : 0U,
                .status = BC635_STATUS_LOCKED,
                .source = source_};
    }

    /// A packet every millisecond, and a refresh every hundred.
    void receive(StampConverter& converter, int count, double slew_ppm = 0) {
        for (int i = 0; i < count; ++i) {
            pass(kMillisecond / 2, slew_ppm);
            packets_.push_back(packet());
            pass(kMillisecond / 2, slew_ppm);
            if (packets_.size() % 100 == 0) {
                converter.refresh();
            }
        }
    }

    /// Converts the packets so far, each within its bound, and returns the bounds in order of size.
    std::vector<std::uint64_t> convert_all(StampConverter& converter) {
        std::vector<std::uint64_t> bounds;
        int outside = 0;
        for (const Packet& one : std::exchange(packets_, {})) {
            const bc635_time time = converter.time_of(one.stamp_ns);
            const std::uint64_t off_ns = std::abs(time.unix_ns - one.card_ns);
            outside += off_ns > time.error_ns ? 1 : 0;
            bounds.push_back(time.error_ns);
        }
        EXPECT_EQ(outside, 0);
        std::sort(bounds.begin(), bounds.end());
        return bounds;
    }

    std::int64_t jumped_ns_ = 0;
    std::int64_t model_off_ns_ = 0;
    LeapSecond leap_;
    std::uint8_t source_ = BC635_SOURCE_CARD;
    std::vector<Packet> packets_;
};

TEST_F(HostClockTest, StampsAreConvertedLongAfterTheyWereMade) {
    StampConverter converter(*this, moment);
    receive(converter, 5000);
    EXPECT_LT(convert_all(converter).back(), 200U);
}

TEST_F(HostClockTest, StampsHoldThroughSlewsThatStartAndStop) {
    StampConverter converter(*this, moment);
    for (const double slew_ppm : {0.0, 500.0, -500.0, 83'333.0, 0.0}) {
        receive(converter, 1030, slew_ppm);
    }
    const std::vector<std::uint64_t> bounds = convert_all(converter);
    EXPECT_LT(bounds[bounds.size() / 2], 200U);
}

TEST_F(HostClockTest, StampsFromBothSidesOfAStepHold) {
    for (const std::int64_t step_ns : {kHour, -kDay, 30 * kMillisecond, -30 * kMillisecond, -kSecond}) {
        SCOPED_TRACE(step_ns);
        StampConverter converter(*this, moment);
        receive(converter, 2050);
        host.real_ns += step_ns;
        receive(converter, 3050);
        const std::vector<std::uint64_t> bounds = convert_all(converter);
        EXPECT_LT(std::abs(step_ns) > kMinute ? bounds.back() : bounds[bounds.size() / 2], 200U);
    }
}

TEST_F(HostClockTest, StampsFromBeforeAJumpOfTheCardKeepItsOldTime) {
    StampConverter converter(*this, moment);
    receive(converter, 200);
    jumped_ns_ = -kMinute;
    receive(converter, 200);
    // It may have come at any of the 100 packets between two readings.
    const std::vector<std::uint64_t> bounds = convert_all(converter);
    EXPECT_LT(bounds[299], 200U);
    EXPECT_GT(bounds[300], static_cast<std::uint64_t>(kMinute));
}

TEST_F(HostClockTest, StampsHoldOnBothSidesOfALeapSecondThatOnlyTheCardMakes) {
    for (const int sign : {1, -1}) {
        jumped_ns_ = 0;
        leap_ = {card_ns() + 250 * kMillisecond + (sign < 0 ? kSecond : 0), sign};
        StampConverter converter(*this, moment);
        receive(converter, 250);
        jumped_ns_ = -sign * kSecond;
        leap_ = {};
        receive(converter, 250);
        EXPECT_LT(convert_all(converter).back(), 200U) << sign;
    }
}

TEST_F(HostClockTest, StampsKeepTheirOrderWhenTheModelIsCorrectedBackwards) {
    model_off_ns_ = 1500;
    StampConverter converter(*this, moment);
    bc635_time last{};
    for (int i = 0; i < 100; ++i) {
        model_off_ns_ = i < 10 ? 1500 : -1500;
        pass(800);
        const bc635_time time = converter.time_of(host.real_ns);
        ASSERT_GE(time.unix_ns - last.unix_ns, 700) << i;
        ASSERT_LE(std::abs(time.unix_ns - card_ns()), time.error_ns) << i;
        last = time;
    }
    EXPECT_NEAR(last.unix_ns - card_ns(), -1500, 10);
}

TEST_F(HostClockTest, WithNoCardAStepShowsOnTheFirstStampAfterItThoughTheModelIsLate) {
    source_ = BC635_SOURCE_HOST;
    for (const std::int64_t step_ns : {kHour, -kDay}) {
        StampConverter converter(*this, moment);
        receive(converter, 150);
        host.real_ns += step_ns;
        receive(converter, 150);
        std::uint32_t index = 0;
        for (const Packet& one : std::exchange(packets_, {})) {
            const bc635_time time = converter.time_of(one.stamp_ns);
            ASSERT_EQ(time.unix_ns, one.stamp_ns);
            ASSERT_EQ(time.step_count, index++ / 150);
        }
    }
}

TEST_F(HostClockTest, AStampFromAnUnknownTimeIsStale) {
    StampConverter converter(*this, moment);
    EXPECT_EQ(converter.map_for(kEpoch - kHour).time.status, BC635_STATUS_STALE);
}

TEST_F(HostClockTest, TheHostsOwnClockHoldsThroughSlewsAndSteps) {
    ClockEstimator estimator(kHostClockLimits);
    for (int i = 0; i < 2000; ++i) {
        const bool stepped = i % 700 == 699;
        host.real_ns -= stepped ? 3 * kSecond : 0;
        estimator.add({host.raw_ns - 50, host.real_ns, host.raw_ns + 50, false, stepped});
        pass(100 * kMillisecond, i / 300 % 2 == 0 ? 20 : 520);
        const bc635_time time = estimator.model().at(host.raw_ns);
        ASSERT_LE(std::abs(time.unix_ns - host.real_ns), time.error_ns) << i;
    }
    EXPECT_EQ(estimator.model().step_count, 2U);
    EXPECT_EQ(estimator.surprises(), 0U);
}

TEST(KernelDiscipline, GivesABoundOnlyWhileSynchronisedAndALeapOnlyBeforeIt) {
    timex state{};
    state.maxerror = 1500;
    state.status = STA_UNSYNC;
    EXPECT_EQ(KernelDiscipline::from(state, TIME_ERROR, kEpoch).utc_error_ns, BC635_ERROR_UNKNOWN);
    state.status = STA_INS;
    const KernelDiscipline announced = KernelDiscipline::from(state, TIME_INS, kEpoch);
    EXPECT_EQ(announced.utc_error_ns, 2'000'000U);
    EXPECT_EQ(announced.leap.sign, 1);
    EXPECT_EQ(announced.leap.midnight_ns, parse_time("2023-11-15T00:00:00Z"));
    EXPECT_EQ(KernelDiscipline::from(state, TIME_WAIT, kEpoch).leap.sign, 0);
}

}  // namespace
}  // namespace bc635::host_clock_test
