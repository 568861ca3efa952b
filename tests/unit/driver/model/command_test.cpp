#include "tests/unit/driver/model/rig.hpp"

namespace bc635::model::test {
namespace {

void expect_read_back(Board board, const std::vector<Bytes>& commands) {
    Rig rig({.hardware = {.board = board}});
    for (const Bytes& command : commands) {
        EXPECT_TRUE(rig.send(command));
        EXPECT_EQ(rig.ask(command[0], command.size()), command);
    }
    EXPECT_EQ(rig.card.tallies().rejected_commands, 0U);
}

void expect_rejected(Board board, const std::vector<Bytes>& commands) {
    for (const Bytes& command : commands) {
        SCOPED_TRACE(testing::PrintToString(command));
        Rig rig({.hardware = {.board = board}, .settings = {.binary_format = false}});
        EXPECT_TRUE(rig.send(command));
        EXPECT_EQ(rig.card.tallies().rejected_commands, 1U);
        EXPECT_TRUE(rig.card.settings() == Settings{.binary_format = false});
    }
}

}  // namespace

TEST(Commands, FindTheirAreasThroughThePointers) {
    const Bytes pointers{0x00, 0x00, 0x00, 0x02, 0x00, 0x82, 0x01, 0x02};
    EXPECT_EQ(Rig().ram(0x7F8, 8), pointers);
    EXPECT_EQ(Rig().ram(0xFF8, 8), pointers);
    EXPECT_EQ(Rig({.behaviour = {.dpram_pointers = false}}).ram(0x7F8, 8), Bytes(8));
}

TEST(Commands, IdentifyTheCard) {
    Rig rig({.hardware = {.serial_number = 0x01020304}});
    EXPECT_EQ(rig.ask(0x13, 3), (Bytes{0x13, 0x07, 0xE8}));
    EXPECT_EQ(rig.ask(0xF6, 9), (Bytes{0xF6, 0x42, 0x43, 0x36, 0x33, 0x35, 0x50, 0x43, 0x49}));
    EXPECT_EQ(rig.ask(0xF4, 3), (Bytes{0xF4, 0x2F, 0x33}));
    EXPECT_EQ(rig.ask(0xFE, 5), (Bytes{0xFE, 1, 2, 3, 4}));
    EXPECT_EQ(rig.ask(0x4F, 3), (Bytes{0x4F, 'D', 'T'}));
    EXPECT_EQ(rig.ask(0x26, 2), (Bytes{0x26, 0x10}));
    EXPECT_EQ(rig.card.tallies().commands[0x19], 6U);
    EXPECT_EQ(rig.card.tallies().requests[0xF6], 1U);
    EXPECT_EQ(rig.card.tallies().forbidden_commands, 0U);
    rig.send({0xFE});
    EXPECT_EQ(rig.card.tallies().forbidden_commands, 1U);
}

TEST(Commands, ReplyWithTheDocumentedLength) {
    const std::vector<std::pair<std::uint8_t, std::uint32_t>> lengths{
        {0x10, 2}, {0x11, 2}, {0x13, 3}, {0x14, 6}, {0x15, 2},  {0x16, 2}, {0x17, 5},  {0x18, 8}, {0x1B, 2},
        {0x1C, 4}, {0x1D, 4}, {0x1E, 6}, {0x1F, 7}, {0x20, 2},  {0x21, 2}, {0x23, 10}, {0x24, 3}, {0x25, 3},
        {0x26, 2}, {0x29, 6}, {0x41, 2}, {0xF4, 3}, {0x4F, 12}, {0xF5, 3}, {0xF6, 9},  {0xFE, 5}};
    for (const auto& [id, length] : lengths) {
        SCOPED_TRACE(int{id});
        Rig rig({.hardware = {.gps = true}});
        rig.card.write_dpram(0x82 + length - 1, 0xAA);
        rig.card.write_dpram(0x82 + length, 0xAA);
        const Bytes reply = rig.ask(id, length + 1);
        EXPECT_EQ(reply[0], id);
        EXPECT_NE(reply[length - 1], 0xAA);
        EXPECT_EQ(reply[length], 0xAA);
    }
}

TEST(Commands, ReadBackAsSent) {
    expect_read_back(Board::kV1Assembly12083, {{0x10, 1},
                                               {0x11, 0},
                                               {0x13, 0x07, 0xD1},
                                               {0x14, 0, 0, 0x3D, 0, 0x10},
                                               {0x15, 0x49},
                                               {0x16, 0x44},
                                               {0x17, 0xFF, 0xFF, 0xFF, 0xE7},
                                               {0x1B, 'I'},
                                               {0x1C, 0, 9, 1},
                                               {0x1D, 0xFF, 0xFB, 0},
                                               {0x1E, 0xFF, 0x70, 1, 2, 3},
                                               {0x20, 'E'},
                                               {0x21, 0},
                                               {0x23, 0},
                                               {0x24, 0x12, 0x34},
                                               {0x25, 0xFF, 0x9C},
                                               {0x29, 0xFF, 0xFF, 0xFF, 0xFE}});
    expect_read_back(Board::kV2, {{0x15, 'G', 'Y'}, {0x1B, 'e', '7'}});
}

TEST(Commands, StoreSignedAndDdsValues) {
    Rig rig({.hardware = {.board = Board::kV2}});
    for (const Bytes& command : std::vector<Bytes>{{0x17, 0xFF, 0xFF, 0xFF, 0xE7},
                                                   {0x43, 1},
                                                   {0x45, 0},
                                                   {0x46, 0},
                                                   {0x47, 1},
                                                   {0x48, 16},
                                                   {0x49, 0, 1, 0, 0},
                                                   {0x4A, 0, 0, 0x80, 0},
                                                   {0x44, 1}}) {
        rig.send(command);
    }
    const Settings expected{.propagation_delay = -25,
                            .dds_selected = true,
                            .dds_sync = 1,
                            .dds_multiplier = 16,
                            .dds_period = 65536,
                            .dds_tuning_word = 32768};
    EXPECT_TRUE(rig.card.settings() == expected);
    EXPECT_EQ(rig.card.tallies().rejected_commands, 0U);
}

TEST(Commands, AreAcknowledgedAndIgnoredWhenBad) {
    expect_rejected(Board::kV1Assembly12083, {{0x00},
                                              {0x10, 4},
                                              {0x10, 6},
                                              {0x11, 2},
                                              {0x12, 0x07, 0xE7, 0x01, 0x6E, 0, 0, 0},
                                              {0x13, 0xFF, 0xFF},
                                              {0x14, 1, 0, 1, 0, 2},
                                              {0x15, 'G'},
                                              {0x17, 0x00, 0x98, 0x96, 0x80},
                                              {0x19, 0x12},
                                              {0x19, 0x18},
                                              {0x1B, 'A'},
                                              {0x1D, 0, 17, 0},
                                              {0x1E, 2},
                                              {0x33, 1},
                                              {0x43, 1}});
    expect_rejected(Board::kV2, {{0x23, 0}, {0x29}, {0x15, 'B', '7'}, {0x45, 8}, {0x48, 5}, {0x4A, 0x40}});
}

TEST(Commands, TakeTimeAndLeaveTheStaleReplyMeanwhile) {
    Rig rig;
    rig.send({0x19, 0x10});
    rig.card.set_behaviour({.acknowledge_delay_ns = kMs, .response_delay_ns = kMs});
    EXPECT_FALSE(rig.send({0x19, 0x11}));
    rig.now += kMs;
    EXPECT_EQ(rig.read(kAck), 1U);
    EXPECT_EQ(rig.ram(0x82, 2), (Bytes{0x10, 0}));
    rig.now += kMs;
    EXPECT_EQ(rig.ram(0x82, 2), (Bytes{0x11, 1}));
}

TEST(Commands, CanGoUnacknowledged) {
    Rig rig({.behaviour = {.unacknowledged_command = 0x11}});
    EXPECT_FALSE(rig.send({0x11, 0}));
    EXPECT_TRUE(rig.send({0x27}));
    rig.card.set_behaviour({.never_acknowledge = true});
    EXPECT_FALSE(rig.send({0x10, 1}));
    rig.now += 1000 * kS;
    EXPECT_EQ(rig.read(kAck), 0U);
    EXPECT_TRUE(rig.card.settings() == Settings{});
    EXPECT_EQ(rig.card.tallies().commands[0x11], 1U);
}

TEST(Commands, SoftwareResetLeavesTheRegisters) {
    for (const bool acknowledged : {true, false}) {
        Rig rig({.behaviour = {.reset_acknowledged = acknowledged}});
        rig.write(kMask, 0x08);
        rig.send({0x11, 0});
        EXPECT_EQ(rig.send({0x1A}), acknowledged);
        EXPECT_EQ(rig.read(kMask), 0x08U);
        EXPECT_TRUE(rig.card.settings().binary_format);
    }
}

TEST(Commands, FetchGpsReportsOnlyInGpsMode) {
    Rig rig({.hardware = {.gps = true}});
    rig.send({0x10, 6});
    rig.send({0x31, 0x41});
    // 222,348 s into week 2336, with 18 leap seconds, as Python's struct.pack(">fHf") gives them.
    EXPECT_EQ(rig.ram(2, 12), (Bytes{11, 0x41, 0x48, 0x59, 0x23, 0x00, 0x09, 0x20, 0x41, 0x90, 0x00, 0x00}));
    EXPECT_EQ(rig.read(kIntStat), 0x10U);
    rig.write(kAck, 0x01);
    EXPECT_EQ(rig.read(kAck), 0x04U);
    rig.send({0x32, 0, 0x46, 1, 0x26});
    EXPECT_EQ(rig.ram(2, 2), (Bytes{3, 0x46}));
    rig.send({0x10, 1});
    rig.send({0x31, 0x41});
    EXPECT_EQ(rig.card.read_dpram(2), 0);
}

}  // namespace bc635::model::test
