#include "driver/card/card.hpp"

#include "driver/card/time_reader.hpp"
#include "tests/unit/driver/rig.hpp"

namespace bc635::rig {
namespace {

Card open_card(Machine& machine) {
    return Card(std::make_unique<ModelTransport>(machine));
}

Bytes input_area(Machine& machine, std::uint32_t length) {
    Bytes bytes;
    for (std::uint32_t index = 0; index < length; ++index) {
        bytes.push_back(machine.card.read_dpram(0x102 + index));
    }
    return bytes;
}

void expect_reads_utc(Machine& machine, TimeReader& reader) {
    const Reading reading = reader.require();
    EXPECT_GE(reading.unix_ns, machine.boot_ns + reading.raw_before_ns);
    EXPECT_LE(reading.unix_ns, machine.boot_ns + reading.raw_after_ns);
}

TEST(Mailbox, MatchesTheWorkedExamplesWithOrWithoutPointers) {
    for (const bool pointers : {true, false}) {
        Machine machine({.behaviour = {.junk_bits = true, .dpram_pointers = pointers}});
        Card card = open_card(machine);
        EXPECT_EQ(card.model(), "BC635PCI");
        EXPECT_EQ(card.mailbox().request(0x13, 2), (Bytes{0x07, 0xE8}));
        EXPECT_EQ(input_area(machine, 2), (Bytes{0x19, 0x13}));
        EXPECT_EQ(card.mailbox().request(0xF4, 2), (Bytes{0x2F, 0x33}));
        card.mailbox().send(0x17, {0xFF, 0xFF, 0xFF, 0xE7});
        EXPECT_EQ(machine.card.settings().propagation_delay, -25);
        card.set_heartbeat({true, 1000, 1000});
        EXPECT_EQ(card.mailbox().request(0x14, 5), (Bytes{0x01, 0x03, 0xE8, 0x03, 0xE8}));
        card.set_heartbeat({false, 61, 16});
        EXPECT_EQ(card.mailbox().request(0x14, 5), (Bytes{0x00, 0x00, 0x3D, 0x00, 0x10}));
    }
}

TEST(Mailbox, WritesOnlyChanges) {
    Machine machine;
    Card card = open_card(machine);
    EXPECT_EQ(card.mailbox().change(0x10, {0}), Bytes{0});
    EXPECT_EQ(machine.card.tallies().commands[0x10], 0U);
    EXPECT_EQ(card.mailbox().change(0x10, {1}), Bytes{0});
    EXPECT_EQ(machine.card.settings().mode, 1);
    expect_error(Error::Kind::kEnvironment, "ignored command 0x10", [&] { card.mailbox().change(0x10, {9}); });
}

TEST(Mailbox, NeverTakesAStaleResponse) {
    Machine machine({.behaviour = {.acknowledge_delay_ns = 30 * kMillisecond, .response_delay_ns = 50 * kMillisecond}});
    Card card = open_card(machine);
    EXPECT_EQ(card.mailbox().request(0x11, 1), Bytes{1});
    card.mailbox().send(0x11, {0});
    EXPECT_EQ(card.mailbox().request(0x11, 1), Bytes{0});
}

TEST(Mailbox, RefusesWhatCouldHarmTheCard) {
    Machine machine;
    Card card = open_card(machine);
    const std::uint64_t writes = machine.card.tallies().bus_writes;
    expect_error(Error::Kind::kBadInput, "factory", [&] { card.mailbox().send(0xE0); });
    expect_error(Error::Kind::kBadInput, "factory", [&] { card.mailbox().send(0xFE, {1}); });
    expect_error(Error::Kind::kBadInput, "limit is 127", [&] { card.mailbox().send(0x30, Bytes(128)); });
    EXPECT_EQ(machine.card.tallies().bus_writes, writes);
}

TEST(Mailbox, EveryWaitEnds) {
    Machine machine;
    Card card = open_card(machine);
    expect_error(Error::Kind::kEnvironment, "did not answer request 0x77", [&] { card.mailbox().request(0x77, 1); });
    machine.change([](model::Behaviour& now) { now.never_acknowledge = true; });
    expect_error(Error::Kind::kEnvironment, "did not acknowledge command 0x11",
                 [&] { card.mailbox().send(0x11, {1}); });
    EXPECT_NEAR(machine.elapsed_ns, 2 * kSecond, 10 * kMillisecond);
}

TEST(Card, AllOnesMeansGone) {
    Machine machine;
    Card card = open_card(machine);
    machine.change([](model::Behaviour& now) { now.all_ones = true; });
    expect_error(Error::Kind::kEnvironment, "all ones", [&] { card.mailbox().send(0x11, {1}); });
    expect_error(Error::Kind::kEnvironment, "all ones", [&] { TimeReader(card).require(); });
    expect_error(Error::Kind::kEnvironment, "all ones", [&] { open_card(machine); });
}

TEST(Card, BringsEveryTimeScaleToUtc) {
    const std::vector<std::pair<model::Settings, int>> settings_and_leads{
        {{.local_offset = {-5}, .apply_local_offset = true}, -5 * 3600},
        {{.local_offset = {-5}}, 0},
        {{.local_offset = {12, true}, .apply_local_offset = true}, 45'000},
        {{.local_offset = {-3, true}, .apply_local_offset = true}, -12'600},
        {{.local_offset = {1}, .apply_local_offset = true, .daylight_saving = true}, 7200},
        {{.mode = 6, .gps_time_scale = true}, 18}};
    for (auto [settings, lead_s] : settings_and_leads) {
        for (const bool binary : {true, false}) {
            settings.binary_format = binary;
            Machine machine({.hardware = {.gps = true}, .settings = settings, .behaviour = {.junk_bits = true}});
            Card card = open_card(machine);
            TimeReader reader(card);
            EXPECT_EQ(card.time_scale().lead_s, lead_s);
            EXPECT_EQ(card.time_scale_doubts().empty(), lead_s != -12'600 && lead_s != 7200);
            expect_reads_utc(machine, reader);
        }
    }
}

TEST(Card, DecimalTimeCrossesTheNewYearAtAnyInstant) {
    const std::int64_t new_year_ns = parse_time("2025-01-01T00:00:00Z");
    for (std::int64_t before_ns = 0; before_ns < 8 * kMicrosecond; before_ns += 300) {
        Machine machine({.settings = {.binary_format = false}}, new_year_ns - kSecond);
        Card card = open_card(machine);
        machine.elapsed_ns = kSecond - before_ns;
        TimeReader reader(card);
        for (int reading = 0; reading < 6; ++reading) {
            expect_reads_utc(machine, reader);
        }
    }
}

TEST(Card, DecimalTimeFollowsAYearThatIsSet) {
    Machine machine({.settings = {.binary_format = false}, .year = 2020});
    Card card = open_card(machine);
    TimeReader reader(card);
    EXPECT_EQ(format_time(reader.require().unix_ns), "2020-10-15T13:45:30Z");
    card.mailbox().send(0x13, {0x07, 0xE8});
    machine.sleep(kSecond);
    expect_reads_utc(machine, reader);
}

TEST(Reading, AStepIsWhatBracketsAndDriftCannotExplain) {
    const Reading first{0, kExampleSecond, 2000};
    const auto a_second_later = [&](std::int64_t ahead_ns, std::int64_t bracket_ns) {
        return step_between(first, {kSecond, kExampleSecond + kSecond + ahead_ns, kSecond + bracket_ns}, 500);
    };
    EXPECT_EQ(a_second_later(400 * kMicrosecond, 2000), std::nullopt);
    EXPECT_EQ(a_second_later(kMillisecond, 2000), kMillisecond);
    EXPECT_EQ(a_second_later(-kMillisecond, 2000), -kMillisecond);
    EXPECT_EQ(a_second_later(5 * kMillisecond, 5 * kMillisecond), std::nullopt);
}

}  // namespace
}  // namespace bc635::rig
