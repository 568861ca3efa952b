#include "tests/unit/driver/model/rig.hpp"

namespace bc635::model::test {

TEST(ModelDividers, MayLoadLateOrDivideOtherwise) {
    const auto first_two = [](const Behaviour& behaviour) {
        Rig rig({.settings = {.heartbeat_synchronised = true, .heartbeat_n1 = 1000, .heartbeat_n2 = 500},
                 .behaviour = behaviour});
        rig.send({0x14, 0x00, 0x00, 0x64, 0x00, 0x0A});
        rig.write(kMask, 0x02);
        const std::int64_t first_ns = rig.take_interrupt();
        rig.take_interrupt();
        return std::pair(first_ns, rig.take_interrupt());
    };
    EXPECT_EQ(first_two({}), std::pair(kMs, 3 * kMs));
    EXPECT_EQ(first_two({.dividers_load_at_second = true}), std::pair(500 * kMs, kS + kMs));
    EXPECT_EQ(first_two({.dividers_add_one = true}), std::pair(1111 * kUs, 3333 * kUs));
    EXPECT_EQ(first_two({.heartbeat_rate_factor = 0.5}), std::pair(2 * kMs, 6 * kMs));
}

TEST(Heartbeat, KeepsTheProgrammedRateOnTheSecond) {
    const std::vector<std::pair<Bytes, std::int64_t>> rates{{{0x14, 1, 0x03, 0xE8, 0x03, 0xE8}, kS},
                                                            {{0x14, 1, 0, 0x64, 0, 0x64}, 10 * kMs},
                                                            {{0x14, 1, 0, 0x64, 0, 0x0A}, kMs}};
    for (const auto& [command, period] : rates) {
        Rig rig({}, kStart + 1234);
        rig.send(command);
        rig.write(kMask, 0x02);
        EXPECT_EQ(rig.take_interrupt(), period);
        EXPECT_EQ(rig.take_interrupt(), 2 * period);
    }
}

TEST(Heartbeat, FallsOneN2thOfAPeriodBeforeItRises) {
    Rig rig({.behaviour = {.heartbeat_edge = Edge::kFalling}});
    rig.send({0x14, 1, 0, 100, 0, 10});
    rig.write(kMask, 0x02);
    EXPECT_EQ(rig.take_interrupt(), 900 * kUs);
}

TEST(Heartbeat, RunsFreeOfTheSecondAndOfJumpsWithoutSync) {
    Rig rig({}, kStart + 1234);
    rig.send({0x14, 0, 0, 0x3D, 0, 0x10});
    rig.write(kMask, 0x02);
    EXPECT_EQ(rig.take_interrupt(), 1234 + 976 * kUs);
    rig.card.jump(300 * kUs);
    EXPECT_EQ(rig.take_interrupt(), 1234 + 1952 * kUs);
}

TEST(Heartbeat, StopsWhileAV2PinIsOffOrGivenToTheDds) {
    for (const Bytes& command : {Bytes{0x43, 1}, Bytes{0x44, 0}}) {
        Rig rig({.hardware = {.board = Board::kV2}});
        rig.write(kMask, 0x02);
        EXPECT_TRUE(rig.card.next_interrupt_ns());
        rig.send(command);
        EXPECT_FALSE(rig.card.next_interrupt_ns());
    }
}

TEST(Heartbeat, CountsTenYearsAtTheTopRateInOneStep) {
    Rig rig;
    rig.send({0x14, 1, 0, 2, 0, 2});
    rig.write(kMask, 0x02);
    rig.now += 315'360'000 * kS;
    EXPECT_EQ(rig.tally(Source::kHeartbeat).occurrences, 315'360'000ULL * 250'000);
    EXPECT_EQ(rig.tally(Source::kHeartbeat).raises, 1U);
}

TEST(Heartbeat, IsPredictedToTheNanosecondUnderDrift) {
    for (const double ppm : {-100'000.0, -33.3, 0.001, 77.7, 100'000.0}) {
        Rig rig({.behaviour = {.drift_ppm = ppm}});
        rig.send({0x14, 1, 0, 100, 0, 10});
        rig.write(kMask, 0x02);
        for (int beat = 1; beat <= 100; ++beat) {
            EXPECT_NEAR(rig.take_interrupt(), beat * 1e6 / (1 + ppm / 1e6), 1.001);
        }
        EXPECT_EQ(rig.tally(Source::kHeartbeat).raises, 100U);
        EXPECT_EQ(rig.tally(Source::kHeartbeat).acknowledgements, 100U);
    }
}

TEST(Strobe, FiresEverySecondOnTheMinorTime) {
    Rig rig;
    rig.strobe(0x0007A120, 0, 0x30);
    EXPECT_EQ(rig.take_interrupt(), 500 * kMs);
    EXPECT_EQ(rig.take_interrupt(), 1500 * kMs);
}

TEST(Strobe, Compares22BitsOfBinarySeconds) {
    Rig rig;
    rig.strobe(0x0007A120, 0x000E7204, 0x10);
    EXPECT_EQ(rig.take_interrupt(), 10'500 * kMs);
    EXPECT_EQ(rig.take_interrupt(), 10'500 * kMs + 4'194'304 * kS);
}

TEST(Strobe, RepeatsDailyInTheDecimalFormat) {
    Rig rig({.settings = {.binary_format = false}});
    rig.strobe(0x0007A120, 0x000D2D28, 0x10);
    EXPECT_EQ(rig.take_interrupt(), 10'500 * kMs);
    EXPECT_EQ(rig.take_interrupt(), 10'500 * kMs + 86'400 * kS);
}

TEST(Strobe, ComparesTheShiftedTime) {
    Rig rig({.settings = {.binary_format = false, .daylight_saving = true}});
    rig.strobe(0x0007A120, 0x000E2D28, 0x10);
    EXPECT_EQ(rig.take_interrupt(), 10'500 * kMs);
}

TEST(Strobe, NeverMatchesAnImpossibleTime) {
    Rig rig({.settings = {.binary_format = false}});
    rig.strobe(1'000'000, 0, 0x30);
    EXPECT_FALSE(rig.card.next_interrupt_ns());
    rig.strobe(0, 0x00180000, 0x10);
    EXPECT_FALSE(rig.card.next_interrupt_ns());
}

TEST(Strobe, IsSkippedByAJumpAndFiresWhenItComesRoundAgain) {
    Rig rig;
    rig.strobe(0x0007A120, 0x000E7204, 0x10);
    rig.card.jump(11 * kS);
    rig.now += kS;
    EXPECT_FALSE(rig.card.interrupt_line());
    rig.card.jump(-2 * kS);
    EXPECT_EQ(rig.take_interrupt(), 1500 * kMs);
}

TEST(Strobe, IsDelayedButNeverMatchesThePast) {
    Rig rig({.behaviour = {.alarm_delay_ns = 50 * kUs}}, kStart + 20 * kUs);
    rig.strobe(10, 0, 0x30);
    EXPECT_EQ(rig.take_interrupt(), kS + 60 * kUs);
}

TEST(Strobe, HasItsQuirksOnlyOnRequest) {
    for (const bool quirky : {false, true}) {
        Rig rig({.behaviour = {.strobe_reads_back = quirky,
                               .false_strobe_on_write = quirky,
                               .strobe_status_while_disabled = quirky}});
        rig.strobe(5, 0, 0x20);
        EXPECT_EQ(rig.read(kMinStrobe), quirky ? 5U : 0U);
        rig.now += kMs;
        EXPECT_EQ(rig.card.interrupt_line(), quirky);
        rig.write(kIntStat, 0x04);
        rig.write(kControl, 0x30);
        rig.write(kMinStrobe, 6);
        EXPECT_EQ(rig.card.interrupt_line(), quirky);
    }
}

TEST(Interrupts, SetWhileMaskedAndClearOneByOne) {
    Rig rig;
    EXPECT_FALSE(rig.card.next_interrupt_ns());
    rig.now += kS;
    EXPECT_EQ(rig.read(kIntStat), 0x0AU);
    EXPECT_FALSE(rig.card.interrupt_line());
    rig.write(kMask, 0x08);
    EXPECT_EQ(rig.card.next_interrupt_ns(), rig.now);
    rig.write(kIntStat, 0x08);
    EXPECT_EQ(rig.read(kIntStat), 0x02U);
    EXPECT_EQ(rig.tally(Source::kPps).raises, 0U);
    EXPECT_EQ(rig.tally(Source::kHeartbeat).acknowledgements, 0U);
    EXPECT_EQ(rig.take_interrupt(), 2 * kS);
}

TEST(Interrupts, CanBeLostWhileMasked) {
    Rig rig({.behaviour = {.status_sets_while_masked = false}});
    rig.now += kS;
    EXPECT_EQ(rig.read(kIntStat), 0U);
    EXPECT_EQ(rig.tally(Source::kPps).occurrences, 1U);
}

TEST(Interrupts, CanNeedAFreshEdge) {
    Rig rig({.behaviour = {.line_needs_fresh_edge = true}});
    rig.now += kS;
    rig.write(kMask, 0x08);
    EXPECT_FALSE(rig.card.next_interrupt_ns());
    rig.write(kIntStat, 0x08);
    EXPECT_EQ(rig.take_interrupt(), 2 * kS);
}

TEST(Interrupts, CanStopWhileTheStatusWorksOn) {
    Rig rig({.behaviour = {.interrupts_stopped = true}});
    rig.write(kMask, 0x08);
    rig.now += kS;
    EXPECT_FALSE(rig.card.next_interrupt_ns());
    EXPECT_EQ(rig.read(kIntStat) & 0x08, 0x08U);
}

TEST(Interrupts, ComeAgainWhenTheReferenceStepsBack) {
    Rig rig;
    rig.write(kMask, 0x08);
    EXPECT_EQ(rig.take_interrupt(), kS);
    rig.now -= 1500 * kMs;
    EXPECT_EQ(rig.take_interrupt(), 0);
    EXPECT_EQ(rig.tally(Source::kPps).occurrences, 2U);
}

}  // namespace bc635::model::test
