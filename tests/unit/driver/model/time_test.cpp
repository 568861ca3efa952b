// Expected dates come from `date -u`.
#include "tests/unit/driver/model/rig.hpp"

namespace bc635::model::test {

TEST(Time, ShowsBothFormats) {
    Rig rig({}, kStart + 123'456'789);
    EXPECT_EQ(rig.time(), Words(0x670E71FA, 0x0071E240));
    rig.send({0x11, 0});
    EXPECT_EQ(rig.time(), Words(0x210D2D1E, 0x1071E240));
}

TEST(Time, ShowsTheEndOfALeapDayWithoutAReference) {
    Rig rig({.behaviour = {.status = 7}}, 0x65E11A7F * kS + 999'999'999);
    EXPECT_EQ(rig.time(), Words(0x65E11A7F, 0x079F423F));
    rig.send({0x11, 0});
    EXPECT_EQ(rig.time(), Words(0x3C173B3B, 0x079F423F));
}

TEST(Time, GoesPast2038) {
    EXPECT_EQ(Rig({}, 2'214'129'600 * kS).time().first, 2'214'129'600U);
}

TEST(Time, TurnsTheYearAfterDay366) {
    Rig rig({.settings = {.binary_format = false}}, 1'735'689'599 * kS);
    EXPECT_EQ(rig.time(), Words(0x6E173B3B, 0x10000000));
    EXPECT_EQ(rig.ram(0, 2), (Bytes{0x07, 0xE8}));
    rig.now += kS;
    EXPECT_EQ(rig.time(), Words(0x01000000, 0));
    EXPECT_EQ(rig.ram(0, 2), (Bytes{0x07, 0xE9}));
}

TEST(Time, StaysLatchedUntilTheNextReadOrWrite) {
    Rig rig;
    rig.write(kTimeReq, 0);
    rig.now += kS + 5 * kUs;
    EXPECT_EQ(rig.words(kTime0), Words(0x670E71FA, 0));
    rig.read(kTimeReq);
    EXPECT_EQ(rig.words(kTime0), Words(0x670E71FB, 5));
}

TEST(Time, FollowsOffsetDriftAndJumps) {
    Rig rig({.behaviour = {.drift_ppm = 50}, .offset_ns = 7 * kUs});
    rig.now += 100 * kS;
    EXPECT_EQ(rig.time(), Words(1'729'000'030, 5007));
    rig.card.set_behaviour({.drift_ppm = -10});
    rig.now += 100 * kS;
    rig.card.jump(-3 * kS);
    EXPECT_EQ(rig.time(), Words(1'729'000'127, 4007));
    EXPECT_EQ(rig.card.card_time_ns(rig.now), 1'729'000'127 * kS + 4007 * kUs);
}

TEST(Time, FlywheelsAfterAModeCommandAndWhenFreeRunning) {
    Rig rig({.behaviour = {.relock_ns = 120 * kS}});
    EXPECT_EQ(rig.time().second >> 24, 0U);
    rig.send({0x10, 0});
    rig.now += 120 * kS - 1;
    EXPECT_EQ(rig.time().second >> 24, 1U);
    rig.now += 1;
    EXPECT_EQ(rig.time().second >> 24, 0U);
    rig.send({0x10, 1});
    rig.now += 500 * kS;
    EXPECT_EQ(rig.time().second >> 24, 1U);
}

TEST(Time, IsSetAtTheNextSecondInEitherFormat) {
    for (const bool binary : {true, false}) {
        Rig rig({.settings = {.mode = 2, .binary_format = binary}}, 1000 * kS + 799 * kMs);
        rig.send(binary ? Bytes{0x12, 0x67, 0x0E, 0x71, 0xFA} : Bytes{0x12, 0x07, 0xE8, 0x01, 0x21, 0x0D, 0x2D, 0x1E});
        rig.send({0x11, 1});
        EXPECT_EQ(rig.time().first, 1000U);
        rig.now = 1001 * kS;
        EXPECT_EQ(rig.time(), Words(0x670E71FB, 0));
        EXPECT_EQ(rig.tally(Source::kPps).occurrences, 1U);
    }
}

TEST(Time, EndsUpASecondBehindWhenSetTooLate) {
    Rig rig({.settings = {.mode = 2}}, 1000 * kS + 800 * kMs);
    rig.send({0x12, 0x67, 0x0E, 0x71, 0xFA});
    rig.now = 1002 * kS;
    EXPECT_EQ(rig.time().first, 0x670E71FBU);
}

TEST(Time, CannotBeSetAgainstATimeCode) {
    Rig rig;
    rig.send({0x12, 0, 0, 0, 1});
    rig.now += 2 * kS;
    EXPECT_EQ(rig.time().first, 0x670E71FCU);
}

TEST(Time, IsWrongByWholeYearsUntilTheYearIsSet) {
    Rig rig({.year = 2001});
    EXPECT_EQ(rig.time().first, 1'003'239'930U);  // day 289 of 2001
    rig.send({0x13, 0x07, 0xE8});
    EXPECT_EQ(rig.time().first, 1'728'999'930U);
}

TEST(Time, ShiftsOnlyInTheRegisters) {
    Rig rig({.hardware = {.gps = true}});
    rig.send({0x1D, 0xFF, 0xFB, 0x01});
    EXPECT_EQ(rig.card.register_shift_ns(), 0);
    rig.send({0x40, 1});
    EXPECT_EQ(rig.time().first, 1'728'999'930U - 19'800);
    rig.card.set_behaviour({.half_hour_follows_sign = false});
    rig.send({0x41, 1});
    rig.send({0x33, 1});
    EXPECT_EQ(rig.time().first, 1'728'999'930U - 16'200 + 3600 + 18);
    EXPECT_EQ(rig.ask(0x41, 2), (Bytes{0x41, 0x18}));
    EXPECT_EQ(rig.card.card_time_ns(rig.now), kStart);
}

TEST(Time, Is1024WeeksBehindWithOldGpsFirmware) {
    Rig rig({.hardware = {.gps = true}, .behaviour = {.week_rollover_fault = true}});
    EXPECT_EQ(rig.time().first, 1'728'999'930U);
    rig.send({0x10, 6});
    EXPECT_EQ(rig.time().first, 1'109'684'730U);
}

TEST(Time, InsertsAndDeletesLeapSeconds) {
    constexpr std::uint32_t kMidnight = 1'483'228'800;  // 2017-01-01, 0x58684680
    const auto seconds_shown = [](const Bytes& command, bool names_last_second) {
        Rig rig({.behaviour = {.leap_names_last_second = names_last_second}}, (kMidnight - 3) * kS);
        rig.send(command);
        std::vector<int> shown;
        while (shown.size() < 4) {
            rig.now += kS;
            shown.push_back(static_cast<int>(rig.time().first - kMidnight));
        }
        EXPECT_EQ(rig.card.settings().leap_flag, 0);
        EXPECT_EQ(rig.tally(Source::kPps).occurrences, 4U);
        return shown;
    };
    EXPECT_EQ(seconds_shown({0x1E, 0x01, 0x58, 0x68, 0x46, 0x80}, false), (std::vector{-2, -1, -1, 0}));
    EXPECT_EQ(seconds_shown({0x1E, 0x01, 0x58, 0x68, 0x46, 0x7F}, true), (std::vector{-2, -1, -1, 0}));
    EXPECT_EQ(seconds_shown({0x1E, 0xFF, 0x58, 0x68, 0x46, 0x80}, false), (std::vector{-2, 0, 1, 2}));
}

}  // namespace bc635::model::test
