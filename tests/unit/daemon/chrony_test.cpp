#include <gtest/gtest.h>

#include <algorithm>

#include "daemon/chrony/chrony_sample.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon::chrony_test {
namespace {

constexpr HostMoment kNow{.raw_ns = kSecond, .real_ns = 1'700'000'000'123'456'789};

ClockModel locked_card() {
    return {.raw_ns = kNow.raw_ns,
            .unix_ns = kNow.real_ns + 250,
            .fresh_until_raw_ns = 2 * kSecond,
            .status = BC635_STATUS_LOCKED,
            .source = BC635_SOURCE_CARD};
}

TEST(Chrony, ASampleHasTheHostsTimeAndTheCardsLead) {
    ClockModel model = locked_card();
    model.leap = {kNow.real_ns + kHour, -1};
    const ChronySample sample = chrony_sample(model, kNow);
    EXPECT_EQ(sample.host_time.tv_sec, 1'700'000'000);
    EXPECT_EQ(sample.host_time.tv_usec, 123'456);
    EXPECT_DOUBLE_EQ(sample.offset_s, 250e-9);
    EXPECT_EQ(sample.leap, 2);
}

TEST(Chrony, APtpClockThatIsBeingPulledInIsWithheldWhateverItsScale) {
    ClockModel model = locked_card();
    model.source = BC635_SOURCE_PTP;
    model.status = BC635_STATUS_UNSYNCHRONISED;
    const std::string why = why_withhold(model, kNow, false, true, false).value_or(Withholding{"", ""}).explanation;
    EXPECT_NE(why.find("slewed"), std::string::npos);
}

TEST(Chrony, EachReasonToWithholdIsNamed) {
    const auto reason = [](void (*change)(ClockModel&), bool scale_is_sure = true, bool contradicts_host = false) {
        ClockModel model = locked_card();
        change(model);
        const std::optional<Withholding> why = why_withhold(model, kNow, false, scale_is_sure, contradicts_host);
        EXPECT_TRUE(!why || std::ranges::count(kWithholdingKeys, std::string_view(why->key)) == 1);
        return std::string(why ? why->key : "sent");
    };
    EXPECT_EQ(reason([](ClockModel&) {}), "sent");
    EXPECT_EQ(reason([](ClockModel&) {}, false), "local_time");
    EXPECT_EQ(reason([](ClockModel&) {}, true, true), "time_scale");
    EXPECT_EQ(reason([](ClockModel& model) { model.source = BC635_SOURCE_HOST; }), "no_card");
    EXPECT_EQ(reason([](ClockModel& model) { model.source = BC635_SOURCE_SIMULATED; }), "simulated");
    EXPECT_EQ(reason([](ClockModel& model) { model.fresh_until_raw_ns = 0; }), "stale");
    EXPECT_EQ(reason([](ClockModel& model) { model.status = BC635_STATUS_HOLDOVER; }), "unlocked");
    EXPECT_EQ(reason([](ClockModel& model) { model.status = BC635_STATUS_UNKNOWN; }), "sent");
    EXPECT_EQ(reason([](ClockModel& model) { model.status = BC635_STATUS_UNKNOWN; }, false), "time_scale");
    EXPECT_EQ(reason([](ClockModel& model) { model.unix_ns -= 365 * kDay; }), "wrong_year");
    EXPECT_EQ(reason([](ClockModel& model) { model.leap = {model.unix_ns + kSecond, 1}; }), "leap_second");
    EXPECT_EQ(reason([](ClockModel& model) { model.error_ns = 200'000; }), "imprecise");
}

}  // namespace
}  // namespace bc635::daemon::chrony_test
