#include "driver/card/time_format.hpp"

#include <random>

#include "tests/unit/driver/rig.hpp"

namespace bc635::rig {
namespace {

constexpr TimeScale kBinaryUtc{TimeFormat::kBinary};
constexpr TimeScale kDecimalUtc{TimeFormat::kDecimal};

std::string decoded(TimeWords words, TimeScale scale, int year = 2024) {
    const std::optional<CardTime> time = decode_time(words, scale, year);
    return time ? format_precise_time(time->unix_ns) + " " + describe(time->status) : "invalid";
}

TEST(TimeFormat, DecodesTheWorkedExamples) {
    EXPECT_EQ(decoded({0x670E71FA, 0x0071E240}, kBinaryUtc), "2024-10-15T13:45:30.123456700Z locked");
    EXPECT_EQ(decoded({0x210D2D1E, 0x1071E240}, kDecimalUtc), "2024-10-15T13:45:30.123456700Z locked");
    const std::string leap_day =
        "2024-02-29T23:59:59.999999900Z flywheeling, time offset too large, frequency offset too large";
    EXPECT_EQ(decoded({0x65E11A7F, 0x079F423F}, kBinaryUtc), leap_day);
    EXPECT_EQ(decoded({0x3C173B3B, 0x079F423F}, kDecimalUtc), leap_day);
}

TEST(TimeFormat, EncodesTheWorkedStrobes) {
    const std::int64_t time_ns = kExampleSecond + 10'500 * kMillisecond;
    EXPECT_EQ(encode_strobe(time_ns, kBinaryUtc), (TimeWords{0x000E7204, 0x0007A120}));
    EXPECT_EQ(encode_strobe(time_ns, kDecimalUtc), (TimeWords{0x000D2D28, 0x0007A120}));
    EXPECT_EQ(encode_strobe(time_ns, {TimeFormat::kDecimal, -14 * 3600}).major, 0x00172D28U);
}

TEST(TimeFormat, NamesEachStatusBit) {
    EXPECT_EQ(decoded({0, 0x01000000}, kBinaryUtc), "1970-01-01T00:00:00.000000000Z flywheeling");
    EXPECT_EQ(decoded({0, 0x02000000}, kBinaryUtc), "1970-01-01T00:00:00.000000000Z time offset too large");
    EXPECT_EQ(decoded({0, 0x04000000}, kBinaryUtc), "1970-01-01T00:00:00.000000000Z frequency offset too large");
}

TEST(TimeFormat, SecondsAreUnsignedPast2038) {
    EXPECT_EQ(decoded({0x80000000, 0}, kBinaryUtc), "2038-01-19T03:14:08.000000000Z locked");
}

TEST(TimeFormat, RefusesWordsThatHoldNoTime) {
    for (const TimeWords words : {TimeWords{kAllOnes, kAllOnes}, {kAllOnes, 0}, {0, 1'000'000}, {0, 0x00A00000}}) {
        EXPECT_EQ(decoded(words, kBinaryUtc), "invalid");
    }
    for (const std::uint32_t major : {0x00000000U, 0x01180000U, 0x01003C00U, 0x0100003DU}) {
        EXPECT_EQ(decoded({major, 0}, kDecimalUtc), "invalid");
    }
    EXPECT_EQ(decoded({0x01000000, 0}, kDecimalUtc, 0xFFFF), "invalid");
}

TEST(TimeFormat, DecimalTimesAgreeWithTheCLibrary) {
    std::mt19937 random(635);
    for (int round = 0; round < 5000; ++round) {
        const std::time_t seconds = static_cast<std::time_t>(random());
        std::tm parts{};
        gmtime_r(&seconds, &parts);
        const auto day = static_cast<std::uint32_t>(parts.tm_yday + 1);
        const TimeWords words{day << 24 | parts.tm_hour << 16 | parts.tm_min << 8 | parts.tm_sec, day >> 8 << 28};
        ASSERT_EQ(decode_time(words, kDecimalUtc, parts.tm_year + 1900).value_or(CardTime{}).unix_ns,
                  seconds * kSecond);
    }
}

}  // namespace
}  // namespace bc635::rig
