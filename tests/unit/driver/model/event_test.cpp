#include "tests/unit/driver/model/rig.hpp"

namespace bc635::model::test {

TEST(Events, OverwriteUnlessLockedOut) {
    Rig rig;
    const auto captured_after_event_at = [&](std::int64_t microsecond) {
        rig.now = kStart + microsecond * kUs;
        rig.card.inject_event();
        return rig.read(kEvent0);
    };
    EXPECT_EQ(captured_after_event_at(1), 0U);
    EXPECT_EQ(rig.read(kIntStat) & 0x1F, 1U);
    rig.write(kControl, 0x08);
    EXPECT_EQ(captured_after_event_at(2), 2U);
    EXPECT_EQ(captured_after_event_at(3), 3U);
    rig.write(kControl, 0x09);
    EXPECT_EQ(captured_after_event_at(4), 4U);
    EXPECT_EQ(captured_after_event_at(5), 4U);
    rig.read(kUnlock);
    EXPECT_EQ(captured_after_event_at(6), 6U);
    rig.now += kUs;
    rig.write(kEventReq, 0);
    EXPECT_EQ(rig.words(kEvent0), Words(0x670E71FA, 7));
}

TEST(Events, SenseTheEdgeThatTheBoardSelects) {
    const auto senses_rising = [](Board board, std::uint32_t control, bool inverted = false) {
        Rig rig({.hardware = {.board = board}, .behaviour = {.event_sense_inverted = inverted}});
        rig.write(kControl, control);
        rig.card.inject_event(Edge::kRising);
        const bool sensed = (rig.read(kIntStat) & 1) != 0;
        rig.card.inject_event(Edge::kFalling);
        EXPECT_EQ(rig.tally(Source::kEvent).occurrences, 1U);
        return sensed;
    };
    EXPECT_TRUE(senses_rising(Board::kV2, 0));
    EXPECT_TRUE(senses_rising(Board::kV1Assembly12083, 0));
    EXPECT_FALSE(senses_rising(Board::kV1Assembly12083, 0x04));
    EXPECT_TRUE(senses_rising(Board::kV1Assembly12043, 0x04));
    EXPECT_FALSE(senses_rising(Board::kV2, 0, true));
}

TEST(Events, CaptureTheHeartbeatsRisingEdgeWithoutInterrupting) {
    for (const bool locked : {false, true}) {
        Rig rig({.behaviour = {.heartbeat_edge = Edge::kFalling, .alarm_delay_ns = 7 * kUs}});
        rig.send({0x14, 1, 0, 100, 0, 10});
        rig.write(kControl, locked ? 0x0B : 0x0A);
        rig.now += 5500 * kUs;
        EXPECT_EQ(rig.read(kIntStat) & 1, 0U);
        rig.card.inject_event();
        EXPECT_EQ(rig.words(kEvent0), Words(0x670E71FA, locked ? 1000 : 5000));
    }
}

TEST(Events, HaveTwoMoreInputsOnV2Only) {
    for (const bool v2 : {false, true}) {
        Rig rig({.hardware = {.board = v2 ? Board::kV2 : Board::kV1Assembly12083}});
        rig.write(kControl, 0x5500);
        for (const std::uint32_t unlock : {0x0C, 0x44, 0x40}) {
            rig.now += kUs;
            rig.card.inject_event(Edge::kRising, EventInput::kSecond);
            rig.card.inject_event(Edge::kRising, EventInput::kThird);
            rig.write(unlock, 0);
        }
        EXPECT_EQ(rig.read(kIntStat), v2 ? 0x60U : 0U);
        EXPECT_EQ(rig.words(0x28), v2 ? Words(0x670E71FA, 2) : Words());
        EXPECT_EQ(rig.words(0x48), v2 ? Words(0x670E71FA, 3) : Words());
    }
}

}  // namespace bc635::model::test
