#include <random>

#include "tests/unit/driver/model/rig.hpp"

namespace bc635::model::test {

TEST(Bus, KeepsOnlyTheBitsThatTheBoardHas) {
    for (const bool v2 : {false, true}) {
        Rig rig({.hardware = {.board = v2 ? Board::kV2 : Board::kV1Assembly12043}});
        rig.write(kControl, ~0U);
        rig.write(kMask, ~0U);
        rig.write(kMask + 1, 0);
        EXPECT_EQ(rig.read(kControl), v2 ? 0x77FFU : 0xFFU);
        EXPECT_EQ(rig.read(kMask), v2 ? 0x7FU : 0x1FU);
        EXPECT_EQ(rig.read(kMask + 1) | rig.read(0x40) | rig.read(0xFFFFFFFC), 0U);
    }
}

TEST(Bus, ReadsAllOnesAndLosesWritesWhileTheCardIsGone) {
    Rig rig;
    rig.write(kMask, 0x08);
    rig.card.set_behaviour({.all_ones = true});
    rig.now += kS;
    rig.write(kMask, 0);
    EXPECT_EQ(rig.time(), Words(~0U, ~0U));
    EXPECT_EQ(rig.card.read_dpram(0), 0xFF);
    EXPECT_FALSE(rig.card.interrupt_line());
    rig.card.set_behaviour({});
    EXPECT_TRUE(rig.card.interrupt_line());
}

TEST(Bus, CanFillUndefinedBitsWithOnes) {
    Rig rig({.hardware = {.board = Board::kV2}, .behaviour = {.junk_bits = true}});
    EXPECT_EQ(rig.read(kIntStat), 0xFFFFFF80);
    EXPECT_EQ(rig.read(kAck), 0xFFFFFFFA);
    EXPECT_EQ(rig.time().second, 0xF8000000);
}

TEST(Bus, CountsAccesses) {
    Rig rig;
    rig.time();
    rig.card.read_dpram(0);
    const Tallies& tallies = rig.card.tallies();
    EXPECT_EQ(tallies.bus_reads, 3U);
    EXPECT_EQ(tallies.bus_writes, 1U);
    EXPECT_EQ(tallies.register_writes[0], 1U);
    EXPECT_EQ(tallies.register_reads[kTime0 / 4], 1U);
}

TEST(Bus, HardwareResetClearsAllButTheTime) {
    Rig rig({.offset_ns = kS});
    rig.strobe(5, 0, 0x30);
    rig.send({0x11, 0});
    rig.card.hardware_reset();
    EXPECT_EQ(rig.read(kControl) | rig.read(kMask) | rig.read(kAck) | rig.card.read_dpram(0x102), 0U);
    EXPECT_EQ(rig.time().first, 0x670E71FBU);
}

// One card is left alone between accesses and its twin is polled. They must agree, and no prediction may be late.
TEST(Bus, CatchingUpEqualsBeingPolled) {
    std::mt19937 random(635);
    const auto below = [&](std::uint32_t limit) { return static_cast<std::uint32_t>(random() % limit); };
    const auto byte = [&](std::uint32_t limit) { return static_cast<std::uint8_t>(below(limit)); };
    for (int round = 0; round < 20; ++round) {
        const Options options{.hardware = {.board = static_cast<Board>(below(3)), .gps = true},
                              .settings = {.mode = 2, .leap_flag = 1, .leap_time = 1'728'999'935},
                              .behaviour = {.drift_ppm = below(2000) - 1000.0,
                                            .alarm_delay_ns = below(100'000),
                                            .acknowledge_delay_ns = below(kS),
                                            .response_delay_ns = below(kS)}};
        Rig idle(options);
        Rig polled(options);
        for (int step = 0; step < 100; ++step) {
            const Bytes command{static_cast<std::uint8_t>(0x10 + below(step % 2 == 0 ? 5 : 0x3B)),
                                byte(3),
                                byte(3),
                                byte(256),
                                byte(2),
                                byte(256)};
            const std::uint32_t offset = below(20) * 4;
            const std::uint32_t value = below(1 << 20);
            for (Rig* rig : {&idle, &polled}) {
                rig->send(command);
                rig->write(offset, value);
                rig->write(kIntStat, 0x7F);
            }
            const std::int64_t predicted = idle.card.next_interrupt_ns().value_or(INT64_MAX);
            idle.now += below(2 * kS);
            while (polled.now < idle.now) {
                polled.now = std::min(idle.now, polled.now + below(200 * kMs));
                ASSERT_TRUE(!polled.card.interrupt_line() || polled.now >= predicted);
            }
            ASSERT_EQ(idle.time(), polled.time());
            ASSERT_EQ(idle.words(kEvent0), polled.words(kEvent0));
            for (const Source source : {Source::kHeartbeat, Source::kStrobe, Source::kPps, Source::kGpsPacket}) {
                ASSERT_EQ(idle.tally(source).occurrences, polled.tally(source).occurrences);
            }
        }
    }
}

}  // namespace bc635::model::test
