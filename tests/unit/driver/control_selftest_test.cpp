#include "driver/control/selftest.hpp"
#include "tests/unit/driver/rig.hpp"

namespace bc635::selftest_test {

struct Trial {
    explicit Trial(const model::Options& options = {}) : machine(options) { machine.access_ns = 3 * kMicrosecond; }

    void run() {
        report = run_selftest({.open =
                                   [this] {
                                       on_step("open");
                                       return std::make_unique<rig::ModelTransport>(machine);
                                   },
                               .proceed =
                                   [this](const std::string& name) {
                                       on_step(name);
                                       return name != stop_at;
                                   },
                               .wall = [this] { return machine.boot_ns + machine.elapsed_ns; },
                               .probe = [this] { return pci; }});
    }

    std::string finding(const std::string& name) const {
        for (const Value& check : report["checks"].items()) {
            if (check["name"] == name) {
                return check["verdict"].as_string() + ": " + check["detail"].as_string();
            }
        }
        return "missing";
    }

    void expect_failure(const std::string& name, const std::string& words) {
        if (report.is_null()) {
            run();
        }
        EXPECT_EQ(report["passed"], false);
        EXPECT_TRUE(finding(name).starts_with("fail") && finding(name).find(words) != std::string::npos)
            << name << " gave " << finding(name);
    }

    rig::Machine machine;
    PciCard pci{.revision = 0x12};
    std::function<void(const std::string&)> on_step = [](const std::string&) {};
    std::string stop_at;
    Value report;
};

TEST(Selftest, DoesNotBlameTheCardForAStatusThatThePtpClockTakes) {
    Trial trial({.behaviour = {.status_sets_while_masked = false}});
    trial.machine.conditions.set("ptp_pulse", true);
    trial.machine.conditions.set("ptp_events", true);
    trial.run();
    EXPECT_TRUE(trial.finding("masked-status").starts_with("skip: the PTP clock's pulse is on"));
    EXPECT_EQ(trial.finding("event-capture"), "skip: the PTP clock has the event input");
}

TEST(Selftest, PassesAndLeavesTheCardAsItWasEvenIfInterrupted) {
    for (const model::Options& options :
         {model::Options{},
          {.hardware = {.board = model::Board::kV2, .gps = true}, .settings = {.mode = 6, .binary_format = false}}}) {
        for (const char* stop_at : {"", "event-capture", "decimal-day"}) {
            Trial trial(options);
            trial.machine.card.write_register(0x10, 0x44);
            trial.stop_at = stop_at;
            trial.run();
            EXPECT_EQ(trial.report["passed"], trial.stop_at.empty()) << to_json(trial.report);
            EXPECT_EQ(trial.report["interrupted"], !trial.stop_at.empty());
            EXPECT_EQ(trial.machine.card.settings(), options.settings);
            EXPECT_EQ(trial.machine.card.read_register(0x10), 0x44U);
            EXPECT_EQ(trial.machine.card.read_register(0x18), 0U);
            EXPECT_EQ(trial.machine.card.tallies().commands[0x10], 0U);
            EXPECT_TRUE(trial.report["settings"]["gps-position"].is_null());
        }
    }
}

TEST(Selftest, FindsEachFaultOfTheModel) {
    Trial({.behaviour = {.battery_good = false}}).expect_failure("battery", "failed");
    Trial({.behaviour = {.drift_ppm = 2000}}).expect_failure("clock-rate", "gained");
    Trial({.year = 1999}).expect_failure("time-of-day", "1999");
    Trial({.hardware = {.gps = true}, .settings = {.mode = 6}, .behaviour = {.week_rollover_fault = true}})
        .expect_failure("time-of-day", "1024 weeks");
    Trial({.behaviour = {.interrupts_stopped = true}}).expect_failure("interrupt", "raised its pps alarm, but no");
    Trial({.behaviour = {.dead_sources = 0x08}}).expect_failure("interrupt", "did not raise");
    Trial({.behaviour = {.stuck_sources = 0x08}}).expect_failure("interrupt", "will not clear");
    Trial({.behaviour = {.heartbeat_rate_factor = 0.5}}).expect_failure("heartbeat", "about 50 Hz");
    Trial({.behaviour = {.dividers_add_one = true}}).expect_failure("heartbeat", "about 79.97 Hz");
    Trial({.settings = {.heartbeat_n1 = 0, .heartbeat_n2 = 0}}).expect_failure("restored", "could not be put back");
    Trial({.behaviour = {.never_acknowledge = true}}).expect_failure("open", "did not acknowledge");
    Trial({.behaviour = {.status_sets_while_masked = false}}).expect_failure("masked-status", "poll");
    Trial late({.behaviour = {.alarm_delay_ns = 2 * kMillisecond}});
    for (const char* name : {"pps", "heartbeat", "strobe-binary", "strobe-decimal"}) {
        late.expect_failure(name, "late");
    }
    Trial({.behaviour = {.unacknowledged_command = 0x11}}).expect_failure("decimal-day", "acknowledge");
}

TEST(Selftest, FindsFaultsThatComeDuringACheck) {
    const auto trial_with = [](const char* step, const char* name, const char* words,
                               const std::function<void(Trial&)>& upset) {
        Trial trial;
        trial.on_step = [&](const std::string& now) {
            if (now == step) {
                upset(trial);
            }
        };
        trial.expect_failure(name, words);
    };
    const auto hang = [](Trial& t) { t.machine.change([](model::Behaviour& b) { b.never_acknowledge = true; }); };
    trial_with("command-latency", "command-latency", "acknowledge", hang);
    trial_with("pci", "pci", "unexpectedly", [](Trial& t) { t.pci.revision = 0x20; });
    trial_with("open", "reopen", "resets it", [](Trial& t) { t.machine.card.hardware_reset(); });
    trial_with("event-edge", "restored", "CONTROL", [](Trial& t) { t.machine.card.write_register(0x10, 0x04); });
    trial_with("event-capture", "event-capture", "was captured", [](Trial& t) {
        // The pin's edge is captured instead, and locks the heartbeat's out.
        t.machine.before_write = [&t](Register which) {
            if (which == Register::kControl && t.machine.card.read_register(0x10) == 0x03) {
                t.machine.card.write_register(0x10, 0x09);
                t.machine.card.inject_event();
            }
        };
    });
    trial_with("decimal-day", "decimal-day", "leads the binary", [](Trial& t) {
        t.machine.before_write = [&t](Register which) {
            if (which == Register::kTimeRequest && !t.machine.card.settings().binary_format) {
                t.machine.card.jump(-256 * kDay);
            }
        };
    });
}

TEST(Selftest, AnUnansweredRequestIsNoChangedSetting) {
    Trial trial({.hardware = {.gps = true}, .behaviour = {.unacknowledged_command = 0x31}});
    trial.machine.change([](model::Behaviour& now) {
        for (const int id : {0x11, 0x25, 0x26, 0x41, 0xF6}) {
            now.unanswered_requests.set(id);
        }
    });
    trial.run();
    EXPECT_EQ(trial.report["passed"], true) << to_json(trial.report);
    EXPECT_EQ(trial.report["unanswered"],
              Value(Value::Array{"register-format", "apply-local-offset", "daylight-saving", "gain", "gps-position",
                                 "gps-health", "gps-time", "model", "battery"}));
    EXPECT_EQ(trial.finding("restored"), "pass: the card is as it was");
    EXPECT_EQ(trial.report["answers"]["0xf4"], "2F 33");
    EXPECT_EQ(trial.report["bus_read_ns"], Value(3000));
    EXPECT_EQ(trial.report["pci"]["revision"], Value(0x12));
}

TEST(Selftest, TellsWhenNewDividersTakeEffect) {
    for (const bool late : {false, true}) {
        Trial trial({.behaviour = {.dividers_load_at_second = late}});
        trial.run();
        EXPECT_EQ(trial.report["passed"], true) << to_json(trial.report);
        EXPECT_NE(trial.finding("divider-load").find(late ? "next second" : "at once"), std::string::npos);
    }
}

TEST(Selftest, NotesWhatIsNoFault) {
    Trial trial(
        {.behaviour = {.status = 7, .heartbeat_edge = model::Edge::kFalling, .dpram_pointers = false}, .year = 1999});
    trial.machine.card.write_register(0x10, 0x10);
    trial.run();
    EXPECT_EQ(trial.report["passed"], true) << to_json(trial.report);
    EXPECT_EQ(trial.finding("pointers"), "note: 00 00 00 00 00 00 00 00 at 0x7F8, so the fixed offsets are used");
    EXPECT_NE(trial.finding("heartbeat").find("falling edge"), std::string::npos);
    EXPECT_TRUE(trial.finding("strobe-binary").starts_with("skip"));
}

}  // namespace bc635::selftest_test
