#include "engine/clock/named_offset.hpp"

#include <gtest/gtest.h>

#include "libbc635/base/time.hpp"

namespace bc635::named_offset_test {
namespace {

NamedOffset named(std::int64_t ahead_ns, std::int64_t reference_offset_ns = 0, std::int64_t tai_s = 37) {
    return name_offset(ahead_ns, reference_offset_ns, tai_s).value_or(NamedOffset{"nothing"});
}

TEST(NamedOffset, ScalesZonesAndTheirSumsAreNamed) {
    EXPECT_EQ(named(37 * kSecond - 200 * kMillisecond).matches, "TAI");
    EXPECT_EQ(named(18 * kSecond).matches, "GPS time");
    EXPECT_EQ(named(19 * kSecond, 0, 38).matches, "GPS time");
    EXPECT_EQ(named(5 * kHour + 45 * kMinute).matches, "UTC+05:45");
    EXPECT_EQ(named(-3 * kHour - 30 * kMinute).matches, "UTC-03:30");
    EXPECT_EQ(named(-5 * kHour + 37 * kSecond).matches, "TAI in UTC-05:00");
    EXPECT_EQ(named(kHour + 18 * kSecond).matches, "GPS time in UTC+01:00");
    EXPECT_EQ(named(-37 * kSecond).matches, "a host on TAI");
}

TEST(NamedOffset, OtherOffsetsAreNot) {
    for (const std::int64_t ahead_ns : {kMicrosecond, kSecond, 36 * kSecond, 37'400 * kMillisecond, 1000 * kSecond,
                                        30 * kMinute, 15 * kHour, 365 * kDay}) {
        EXPECT_EQ(named(ahead_ns).matches, "nothing") << ahead_ns;
    }
    EXPECT_EQ(named(0, 37 * kSecond).matches, "nothing");
}

TEST(NamedOffset, TheAdviceAllowsForWhatIsAlreadySet) {
    EXPECT_NE(named(kHour, 37 * kSecond).advice.find(R"(reference_offset = "3637s")"), std::string::npos);
    EXPECT_NE(named(-37 * kSecond, 37 * kSecond).advice.find(R"(reference_offset = "0s")"), std::string::npos);
}

}  // namespace
}  // namespace bc635::named_offset_test
