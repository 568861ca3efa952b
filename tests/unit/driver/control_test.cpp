#include <random>

#include "driver/card/time_reader.hpp"
#include "driver/control/codec.hpp"
#include "driver/control/controller.hpp"
#include "driver/control/event_watch.hpp"
#include "libbc635/base/text.hpp"
#include "tests/unit/driver/rig.hpp"

namespace bc635::control_test {

using enum Error::Kind;
using rig::expect_error;

const model::Options kV2Card{.hardware = {.board = model::Board::kV2}};
const model::Options kGpsCard{.hardware = {.gps = true}, .settings = {.mode = 6}};

/// A controller whose commands, but for requests, are kept as the card received them.
struct Desk {
    explicit Desk(const model::Options& options = {}, std::optional<AlarmKind> running = {})
        : machine(options),
          card(std::make_unique<rig::ModelTransport>(machine)),
          controller(card, running, [this] { return wall_ns(); }) {
        machine.before_write = [this](Register which) {
            Bytes input;
            for (std::uint32_t offset = 0x102; offset < 0x10A; ++offset) {
                input.push_back(machine.card.read_dpram(offset));
            }
            if (which == Register::kAck && input[0] != 0x19 && (sent.empty() || sent.back() != hex_bytes(input))) {
                sent.push_back(hex_bytes(input));
            }
        };
    }

    std::int64_t wall_ns() const { return machine.boot_ns + machine.elapsed_ns; }
    Value set(const std::string& text) { return controller.set({text})["changes"].items().at(0); }
    Value get(const std::string& name) { return controller.get({name})["settings"].items().at(0)["value"]; }
    Value time() {
        return report_card_time(card, TimeReader(card).require(), [this] { return wall_ns(); });
    }

    rig::Machine machine;
    Card card;
    CardController controller;
    std::vector<std::string> sent;
};

void expect_sent(const model::Options& options, const std::string& assignment, const std::string& bytes) {
    Desk desk(options);
    desk.set(assignment);
    ASSERT_EQ(desk.sent.size(), 1U) << assignment;
    EXPECT_EQ(desk.sent[0].substr(0, bytes.size()), bytes) << assignment;
    EXPECT_EQ(desk.machine.card.tallies().rejected_commands, 0U) << assignment;
}

TEST(Control, SendsTheDocumentedBytes) {
    for (const auto& [assignment, bytes] : std::vector<std::pair<std::string, std::string>>{
             {"mode=free-running", "10 01"},
             {"input-code=ieee-1344", "15 49 00"},
             {"modulation=dcls", "16 44"},
             {"propagation-delay=-2.5us", "17 FF FF FF E7"},
             {"local-offset=-5h", "1D FF FB 00"},
             {"output-offset=5.5h", "1C 00 05 01"},
             {"heartbeat=100x10+sync", "14 01 00 64 00 0A"},
             {"heartbeat=61x16", "14 00 00 3D 00 10"},
             {"output-code=ieee-1344", "1B 49 00"},
             {"leap-second=insert@2025-01-01T00:00:00Z", "1E 01 67 74 85 80"},
             {"oscillator=external", "20 45"},
             {"jam-sync=off", "21 00"},
             {"force-jam-sync", "22"},
             {"disciplining=off", "23 00"},
             {"dac=258", "24 01 02"},
             {"gain=-2", "25 FF FE"},
             {"copy-to-rtc", "27"},
             {"disconnect-battery", "28"},
             {"slew=-10us", "29 FF FF FF FF"},
             {"apply-local-offset=on", "40 01"},
             {"daylight-saving=on", "41 01"},
             {"year_increment=false", "42 00"},
             {"reset", "1A"}}) {
        expect_sent({}, assignment, bytes);
    }
    for (const auto& [assignment, bytes] :
         std::vector<std::pair<std::string, std::string>>{{"periodic-source=dds", "43 01"},
                                                          {"periodic-output=on", "44 01"},
                                                          {"dds-divider=1", "45 00"},
                                                          {"dds-divider-source=dds", "46 00"},
                                                          {"dds-sync=every-second", "47 01"},
                                                          {"dds-multiplier=16", "48 10"},
                                                          {"dds-period=256", "49 00 00 01 00"},
                                                          {"dds-frequency=1024Hz", "4A 00 00 80 00"},
                                                          {"input-code=irig-b+year", "15 42 59"},
                                                          {"output-code=irig-g+5", "1B 47 35"}}) {
        expect_sent(kV2Card, assignment, bytes);
    }
    expect_sent(kGpsCard, "gps-time-scale=gps", "33 01");
    expect_sent(kGpsCard, "gps-static=off", "34 00");
    expect_sent(kGpsCard, "gps-send=2c04", "30 02 2C 04");
    expect_sent({.settings = {.binary_format = false}}, "register-format=binary", "11 01");
    expect_sent({.year = 2001}, "year=host", "13 07 E8");
    expect_sent({.settings = {.mode = 1}, .offset_ns = kHour}, "time=2024-10-15T13:45:30Z", "12 67 0E 71 FA");
    expect_sent({.settings = {.mode = 1, .binary_format = false}, .offset_ns = kHour}, "time=host",
                "12 07 E8 01 21 0D 2D 1E");
}

TEST(Control, SettingWhatWasReadSendsNothing) {
    for (model::Options options : {model::Options{}, kV2Card, kGpsCard}) {
        options.settings.propagation_delay = -9'999'999;
        options.settings.local_offset = {-3, true};
        Desk desk(options);
        const Value all = desk.controller.get({});
        int tried = 0;
        for (const Value& setting : all["settings"].items()) {
            EXPECT_NE(setting["note"], "no answer") << to_json(setting);
            if (setting["writable"].as_bool() && !setting["value"].is_null()) {
                EXPECT_EQ(desk.set(setting["name"].as_string() + "=" + setting["value"].as_string())["outcome"],
                          "unchanged");
                ++tried;
            }
        }
        EXPECT_GE(tried, 18);
        EXPECT_TRUE(std::ranges::all_of(desk.sent, [](const std::string& bytes) { return bytes.starts_with("31"); }));
    }
}

TEST(Control, ReadsTheCardAndItsReceiver) {
    Desk desk(kGpsCard);
    const Value info = desk.controller.info();
    EXPECT_EQ(info["model"], "BC637PCI");
    EXPECT_EQ(info["assembly"], "12083");
    EXPECT_EQ(info["gps_health"], "fixing position");
    EXPECT_EQ(desk.get("gps-time"), "week 2336, second 222348, 18s ahead of UTC");
    desk.set("mode=free-running");
    EXPECT_TRUE(desk.get("gps-position").is_null());
    // Pi / 4, -pi / 2 and 100, as IEEE 754.
    EXPECT_EQ(codec::gps_position().decode({0x3F, 0x49, 0x0F, 0xDB, 0xBF, 0xC9, 0x0F, 0xDB, 0x42, 0xC8, 0, 0}),
              "45.00000 N, 90.00000 W, 100 m");
    desk.set("clock-output=5MHz");
    EXPECT_EQ(desk.machine.card.read_register(0x10), 0x40U);
}

TEST(Control, AMistakeAnywhereInTheListSendsNothing) {
    Desk desk;
    for (const auto& [assignment, words] : std::vector<std::pair<std::string, std::string>>{
             {"mdoe=rtc", "did you mean 'mode'?"},
             {"mode=free", "free-running"},
             {"mode", "needs a value"},
             {"mode=gps", "bc637"},
             {"gps-static=on", "bc637"},
             {"dds-frequency=1", "only on V2"},
             {"input-code=irig-g", "only on V2"},
             {"output-code=irig-a", "only on V2"},
             {"year=2051", "1970 to 2050"},
             {"propagation-delay=150ns", "100ns"},
             {"propagation-delay=1s", "either way"},
             {"local-offset=17h", "16h"},
             {"local-offset=-30m", "-0.5h"},
             {"heartbeat=1x5", "2 to 65535"},
             {"heartbeat=976us", "61x16"},
             {"model=x", "only be read"},
             {"reset=off", "no value"},
             {"time=2024-10-15T13:45:30.5Z", "whole second"},
             {"leap-second=insert@2025-01-01T12:00:00Z", "ends a UTC day"}}) {
        expect_error(kBadInput, words.c_str(), [&, text = assignment] { desk.controller.set({"jam-sync=off", text}); });
    }
    expect_error(kBadInput, "jam-sync off", [&] { desk.set("propagation-delay=2ms"); });
    expect_error(kBadInput, "only on V1", [] { Desk(kV2Card).set("slew=1ms"); });
    EXPECT_TRUE(desk.sent.empty());
    expect_error(kBadInput, "already set: jam-sync, propagation-delay", [&] {
        desk.controller.set({"jam-sync=off", "propagation-delay=2ms", "force-jam-sync"});
    });
}

TEST(Control, DamagedTextIsReadOrRefused) {
    const std::vector<std::string> seeds{"-3.5h",    "100x10+sync", "insert@2025-01-01T00:00:00Z",
                                         "irig-b+4", "1e3Hz",       "2c"};
    std::mt19937 random(635);
    int accepted = 0;
    for (int round = 0; round < 5000; ++round) {
        const CardSetting& setting = card_settings()[random() % card_settings().size()];
        std::string text = seeds[random() % seeds.size()];
        text[random() % text.size()] = "0159+-@x=.\xff"[random() % 12];
        try {
            const Bytes payload = parse_assignment(setting.name + "=" + text).payload;
            if (setting.codec.decode && setting.name != "gps-send") {
                ASSERT_EQ(setting.codec.encode(setting.codec.decode(payload)), payload) << setting.name << text;
                ++accepted;
            }
        } catch (const Error& error) {
            ASSERT_TRUE(std::string(error.what()).starts_with(setting.name)) << error.what();
        }
    }
    EXPECT_GT(accepted, 10);
}

TEST(Control, AWriteThatDoesNotTakeIsAnError) {
    Desk desk;
    desk.machine.before_write = [&](Register) {
        if (desk.machine.card.read_dpram(0x102) == 0x16) {
            desk.machine.card.write_dpram(0x103, '?');
        }
    };
    expect_error(kEnvironment, "did not take dcls and has am", [&] { desk.set("modulation=dcls"); });
    expect_error(kEnvironment, "mode free-running", [&] { desk.set("time=2020-01-01T00:00:00Z"); });
    desk.machine.change([](model::Behaviour& b) { b.never_acknowledge = true; });
    expect_error(kEnvironment, "did not acknowledge", [&] { desk.controller.get({}); });
}

TEST(Control, SetsTheTimeAtAnyMomentOfTheSecond) {
    for (std::int64_t delay_ns = 0; delay_ns < kSecond; delay_ns += 90 * kMillisecond) {
        Desk desk({.settings = {.mode = 1}, .offset_ns = -kHour + 300 * kMillisecond});
        desk.machine.sleep(delay_ns);
        EXPECT_EQ(desk.set("time=host")["outcome"], "changed");
        EXPECT_NEAR(desk.time()["host_offset_ns"].as_integer(), 300 * kMillisecond, 2000);
        EXPECT_EQ(desk.set("time=host")["outcome"], "unchanged");
    }
}

TEST(Control, RefusesWhatWouldDisturbARunningAlarm) {
    Desk desk({}, AlarmKind::kHeartbeat);
    for (const char* text :
         {"mode=rtc", "time=host", "year=2000", "reset", "register-format=decimal", "heartbeat=1ms"}) {
        expect_error(kEnvironment, "is refused", [&] { desk.set(text); });
    }
    EXPECT_EQ(desk.set("mode=time-code")["outcome"], "unchanged");
    EXPECT_TRUE(desk.sent.empty());
    EXPECT_EQ(desk.set("jam-sync=off")["outcome"], "changed");
    EXPECT_EQ(desk.machine.card.tallies().register_writes[0], 0U);
    EXPECT_EQ(Desk({}, AlarmKind::kPps).set("heartbeat=1ms")["outcome"], "changed");
}

TEST(Control, ConfiguredSettingsComeBeforeTheAlarmAndReturnAfterAFault) {
    rig::Machine machine;
    rig::Measurement run(machine, {.period_ns = kMillisecond, .card_settings = {"modulation=dcls", "year=2020"}});
    EXPECT_EQ(run.serve(5).missed, 0U);
    EXPECT_EQ(machine.card.settings().modulation, 'D');
    machine.card.hardware_reset();
    run.serve(3);
    run.source.upkeep().run();
    EXPECT_EQ(machine.card.settings().modulation, 'D');
}

TEST(Control, TimeIsUtcWithItsBoundsAndWarnings) {
    Desk desk(kGpsCard);
    desk.controller.set({"local-offset=-5h", "apply-local-offset=on", "gps-time-scale=gps", "register-format=decimal"});
    const Value time = desk.time();
    EXPECT_LE(std::abs(time["host_offset_ns"].as_integer()), time["error_ns"].as_integer());
    EXPECT_TRUE(time["warnings"].items().empty());
    EXPECT_GT(time["reference_error_ns"].as_integer(), 5000);
    desk.machine.change([](model::Behaviour& b) { b.week_rollover_fault = true, b.status = 1; });
    EXPECT_NE(to_json(desk.time()["warnings"]).find("1024 weeks"), std::string::npos);
    EXPECT_TRUE(desk.time()["reference_error_ns"].is_null());
    EXPECT_NE(to_json(Desk({.year = 1998}).time()["warnings"]).find("year is 1998"), std::string::npos);
    EXPECT_EQ(time_of_day_fault(parse_time("2024-12-31T23:59:59.9Z"), parse_time("2025-01-01T00:00:00Z")),
              std::nullopt);
    const auto ahead = time_of_day_fault(parse_time("2024-10-15T13:16:40Z"), parse_time("2024-10-15T13:00:00Z"));
    EXPECT_NE(ahead.value_or("").find("is 1000s ahead of the host"), std::string::npos);
}

TEST(Events, CaptureTheChosenEdgeOnEveryBoardAndInput) {
    using model::Board;
    for (const auto& [board, input] : std::vector<std::pair<Board, int>>{{Board::kV1Assembly12043, 0},
                                                                         {Board::kV1Assembly12083, 0},
                                                                         {Board::kV2, 0},
                                                                         {Board::kV2, 1},
                                                                         {Board::kV2, 2}}) {
        for (const bool rising : {true, false}) {
            Desk desk(
                {.hardware = {.board = board}, .behaviour = {.status_sets_while_masked = rising, .junk_bits = true}});
            {
                EventWatch watch(desk.card, {std::to_string(input + 1), rising ? "rising" : "falling"});
                for (const model::Edge edge : {model::Edge::kRising, model::Edge::kFalling, model::Edge::kRising}) {
                    const std::int64_t at_ns = desk.wall_ns();
                    desk.machine.card.inject_event(edge, static_cast<model::EventInput>(input));
                    watch.poll();
                    const Value seen = watch.collect();
                    ASSERT_EQ(seen["events"].items().size(), (edge == model::Edge::kRising) == rising ? 1U : 0U);
                    EXPECT_EQ(seen["lost"], 0);
                    for (const Value& event : seen["events"].items()) {
                        EXPECT_EQ(event["unix_ns"], at_ns);
                    }
                }
            }
            EXPECT_EQ(desk.machine.card.read_register(0x10), 0U);
        }
    }
}

TEST(Events, TellWhatWasLostAndWhatCouldHaveBeen) {
    Desk desk;
    EventWatch watch(desk.card, {});
    desk.machine.card.inject_event();
    desk.machine.sleep(3 * kMillisecond);
    desk.machine.before_write = [&](Register which) {
        if (which == Register::kUnlock) {
            desk.machine.card.inject_event();
        }
    };
    watch.poll();
    watch.poll();
    desk.machine.before_write = nullptr;
    const Value seen = watch.collect();
    EXPECT_EQ(seen["lost"], 1);
    EXPECT_NEAR(seen["events"].items().at(0)["blind_ns"].as_integer(), 3'010'000, 10'000);
    for (std::size_t i = 0; i < EventWatch::kMostQueued + 2; ++i) {
        desk.machine.card.inject_event();
        watch.poll();
    }
    EXPECT_EQ(watch.collect()["lost"], 2);
    desk.machine.change([](model::Behaviour& b) { b.all_ones = true; });
    watch.poll();
    expect_error(kEnvironment, "all ones", [&] { watch.collect(); });
}

TEST(Events, NoneIsInventedByACardThatGoesAndReturns) {
    Desk desk;
    EventWatch watch(desk.card, {});
    desk.machine.card.inject_event();
    for (const bool gone : {false, true, true, false}) {
        desk.machine.change([gone](model::Behaviour& b) { b.all_ones = gone; });
        watch.poll();
    }
    const Value seen = watch.collect();
    EXPECT_EQ(seen["events"].items().size(), 1U);
    EXPECT_EQ(seen["lost"], 0);
}

}  // namespace bc635::control_test
