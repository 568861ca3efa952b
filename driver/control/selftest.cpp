#include "driver/control/selftest.hpp"

#include <algorithm>

#include "driver/alarm/alarm.hpp"
#include "driver/card/time_reader.hpp"
#include "driver/control/controller.hpp"
#include "driver/control/event_watch.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

struct Finding {
    std::string verdict;
    std::string detail;
};

Finding judged(bool passed, std::string detail) {
    return {passed ? "pass" : "fail", std::move(detail)};
}

/// Long enough for one 1PPS.
constexpr std::int64_t kOverASecond = 1100 * kMillisecond;

class Selftest {
public:
    explicit Selftest(const SelftestHost& host) : host_(host), card_(std::make_unique<Card>(host.open())) {}

    Value run() {
        Value report = Value::Object{{"format", "bc635-selftest"},
                                     {"version", 1},
                                     {"program", BC635_VERSION},
                                     {"started", format_time(host_.wall())}};
        report.update(card_heading(*card_)).set("generation", card_->is_v2() ? "V2" : "V1");
        report.set("conditions", bus().conditions()).set("warnings", bus().warnings());
        record("settings", [this] { return read_settings(); });
        check("pci", [this] { return pci(); });
        check("pointers", [this] { return pointers(); });
        check("command-latency", [this] { return command_latency(); });
        check("battery", [this] { return battery(); });
        check("clock-rate", [this] { return clock_rate(); });
        check("time-of-day", [this] { return time_of_day(); });
        check("interrupt", [this] { return interrupt(); });
        check("masked-status", [this] { return masked_status(); });
        check("pps", [this] { return alarm({AlarmKind::kPps, kSecond}); });
        check("heartbeat", [this] { return alarm(kHeartbeatPlan); });
        check("event-capture", [this] { return event_capture(); });
        check("strobe-binary", [this] { return in_format("binary", [this] { return strobe(); }); });
        check("strobe-decimal", [this] { return in_format("decimal", [this] { return strobe(); }); });
        check("decimal-day", [this] { return decimal_day(); });
        check("event-edge", [] {
            return Finding{"skip",
                           "needs a wire: put a 1PPS on the event input; 'card events' should show whole seconds"};
        });
        check("delay-sign", [] {
            return Finding{"skip",
                           "needs an oscilloscope: set propagation-delay 10us and see which way the 1PPS output moves"};
        });
        record("restored", [this] { return restored(); });
        check("reopen", [this] { return reopen(); });
        return report.set("settings", settings_)
            .set("checks", checks_)
            .set("interrupted", interrupted_)
            .set("passed", !failed_ && !interrupted_);
    }

private:
    using Check = std::function<Finding()>;
    static constexpr AlarmPlan kHeartbeatPlan{AlarmKind::kHeartbeat, 10 * kMillisecond};

    Transport& bus() { return card_->transport(); }
    Reading now() { return TimeReader(*card_).require(); }

    static Finding attempt(const Check& run_check) {
        try {
            return run_check();
        } catch (const Error& error) {
            return judged(false, error.what());
        }
    }

    void record(const std::string& name, const Check& run_check) {
        const Finding finding = attempt(run_check);
        failed_ = failed_ || finding.verdict == "fail";
        checks_.push(Value::Object{{"name", name}, {"verdict", finding.verdict}, {"detail", finding.detail}});
    }

    void check(const std::string& name, const Check& run_check) {
        interrupted_ = interrupted_ || !host_.proceed(name);
        record(name, interrupted_ ? Check([] { return Finding{"skip", "interrupted"}; }) : run_check);
    }

    /// Without the antenna's position, since the report is meant to be sent.
    Value snapshot(std::vector<std::string>& unanswered) {
        const Value all = CardController(*card_).get({});
        Value values = Value::Object{};
        for (const Value& setting : all["settings"].items()) {
            const std::string& name = setting["name"].as_string();
            if (setting["note"] == "no answer") {
                unanswered.push_back(name);
            } else if (!setting["value"].is_null() && name != "gps-position") {
                values.set(name, setting["value"]);
            }
        }
        return values;
    }

    Finding read_settings() {
        control_ = bus().read(Register::kControl);
        std::vector<std::string> unanswered;
        settings_ = snapshot(unanswered);
        return judged(unanswered.empty(), unanswered.empty() ? fmt::format("{} were read", settings_.members().size())
                                                             : "no answer for " + join(unanswered, ", "));
    }

    Finding pci() {
        if (!host_.probe) {
            return {"skip", "the simulated card is on no bus"};
        }
        const PciCard card = host_.probe();
        const bool v2_revision = card.revision >= 0x20 && card.revision <= 0x2F;
        const bool fits = v2_revision == (card.registers.index == 2);
        return judged(
            fits,
            fmt::format("revision {:#04x} {} registers in BAR{} ({} bytes) and RAM in BAR{} ({} bytes); DisINTx is {}",
                        card.revision, fits ? "has" : "unexpectedly has", card.registers.index, card.registers.size,
                        card.dpram.index, card.dpram.size,
                        !card.can_mask   ? "unknown"
                        : *card.can_mask ? "writable"
                                         : "absent"));
    }

    Finding pointers() {
        return {"note", fmt::format("{} at 0x7F8, so the {} are used", hex_bytes(card_->mailbox().pointer_bytes()),
                                    card_->mailbox().uses_pointers() ? "areas that they name" : "fixed offsets")};
    }

    Finding command_latency() {
        std::vector<std::int64_t> times_ns;
        for (int i = 0; i < 10; ++i) {
            const std::int64_t began_ns = bus().clock().raw_ns();
            card_->mailbox().request(i % 2 == 0 ? command_id::kYear : command_id::kFormat, 1);
            times_ns.push_back(bus().clock().raw_ns() - began_ns);
        }
        return judged(true,
                      fmt::format("10 requests took from {} to {} each", format_duration(std::ranges::min(times_ns)),
                                  format_duration(std::ranges::max(times_ns))));
    }

    Finding battery() {
        const std::string state = CardController(*card_).get({"battery"})["settings"].items()[0]["value"].as_string();
        if (card_->is_v2() && state != "good") {
            return {"note", state + ", by a V1 card's codes; a V2's may differ"};
        }
        return judged(state == "good", state);
    }

    Finding clock_rate() {
        const Reading first = now();
        bus().clock().sleep(250 * kMillisecond);
        const double limit_ppm = bus().info().drift_limit_ppm;
        const std::optional<std::int64_t> step_ns = step_between(first, now(), limit_ppm);
        return judged(!step_ns, step_ns
                                    ? fmt::format("it gained {} on the host in 250ms", format_duration(*step_ns))
                                    : fmt::format("it keeps pace with the host, which allows {:.0f} ppm", limit_ppm));
    }

    Finding time_of_day() {
        const Reading reading = now();
        const std::optional<std::string> fault =
            time_of_day_fault(reading.card_time_at(bus().clock().raw_ns()), host_.wall());
        // A card with no reference cannot be expected to know the time.
        const std::string detail = describe(reading.status) + "; " + fault.value_or("within 1s of the host");
        return reading.status.locked() ? judged(!fault, detail) : Finding{"note", detail};
    }

    Finding interrupt() {
        if (bus().info().delivery == Delivery::kPolled) {
            return {"skip", "this source has no interrupt; use --source uio"};
        }
        card_->enable_interrupt(interrupt_bit::kPps);
        const std::int64_t deadline_ns = bus().clock().raw_ns() + 2 * kOverASecond;
        bool came = false;
        while (!came && bus().clock().raw_ns() < deadline_ns) {
            came = !bus().take(interrupt_bit::kPps, deadline_ns).records.empty();
        }
        const bool status_set = (bus().read(Register::kIntStat) & interrupt_bit::kPps) != 0;
        card_->disable_interrupt(interrupt_bit::kPps);
        card_->mailbox().require_card();
        return judged(
            came,
            came ? "the 1PPS interrupt arrives"
            : status_set
                ? "INTSTAT sets but no interrupt arrives; on a V2 card, look at the bridge's INTCSR, at BAR1 + 0x4C"
                : "the 1PPS neither sets INTSTAT nor interrupts");
    }

    Finding masked_status() {
        if (bus().conditions()["ptp_pulse"] == Value(true)) {
            return {"skip", "the PTP clock's pulse is on, so uio_bc635 keeps the 1PPS unmasked"};
        }
        card_->disable_interrupt(interrupt_bit::kPps);
        bus().write(Register::kIntStat, interrupt_bit::kPps);
        const std::int64_t deadline_ns = bus().clock().raw_ns() + kOverASecond;
        for (bool late = false; !late; bus().clock().sleep(10 * kMillisecond)) {
            late = bus().clock().raw_ns() > deadline_ns;
            if ((bus().read(Register::kIntStat) & interrupt_bit::kPps) != 0) {
                card_->mailbox().require_card();
                return judged(true, "INTSTAT sets while masked");
            }
        }
        return judged(false, "INTSTAT does not set while masked, so --source poll cannot measure");
    }

    Finding alarm(const AlarmPlan& plan) {
        const DueTime due = Alarm(*card_, plan, false).due();
        return judged(true, fmt::format("it comes {} after its {}, to within {}", format_duration(due.error_ns),
                                        due.edge == HeartbeatEdge::kUnknown  ? "time"
                                        : due.edge == HeartbeatEdge::kRising ? "rising edge"
                                                                             : "falling edge",
                                        format_duration(due.uncertainty_ns)));
    }

    Finding event_capture() {
        const Alarm running(*card_, kHeartbeatPlan, false);
        EventWatch watch(*card_, {.input = "heartbeat"});
        bus().clock().sleep(3 * kHeartbeatPlan.period_ns);
        watch.poll();
        const Value seen = watch.collect();
        if (seen["events"].items().empty()) {
            return judged(false, "the heartbeat was not captured");
        }
        const std::int64_t half_ns = kHeartbeatPlan.period_ns / 2;
        const std::int64_t off_ns =
            floor_mod(seen["events"].items()[0]["unix_ns"].as_integer() + half_ns, 2 * half_ns) - half_ns;
        return judged(std::abs(off_ns) <= 10 * kMicrosecond,
                      fmt::format("the heartbeat was captured {} after its time", format_duration(off_ns)));
    }

    Finding in_format(const std::string& format, const Check& run_check) {
        const auto use = [this](const std::string& which) { CardController(*card_).set({"register-format=" + which}); };
        const std::string owners = card_->time_scale().format == TimeFormat::kBinary ? "binary" : "decimal";
        Finding finding = attempt([&] {
            use(format);
            return run_check();
        });
        use(owners);
        return finding;
    }

    Finding strobe() {
        if ((control_ & control_bit::kStrobeEnable) != 0) {
            return {"skip", "the strobe is in use, and its time could not be put back"};
        }
        return alarm({AlarmKind::kStrobe, kSecond});
    }

    Finding decimal_day() {
        Reading binary;
        Finding first = in_format("binary", [&] {
            binary = now();
            return judged(true, "");
        });
        if (first.verdict == "fail") {
            return first;
        }
        return in_format("decimal", [&]() -> Finding {
            const Reading decimal = now();
            if (const std::optional<std::int64_t> step_ns =
                    step_between(binary, decimal, bus().info().drift_limit_ppm)) {
                return judged(false, fmt::format("the decimal time leads the binary by {}", format_duration(*step_ns)));
            }
            const int day = utc_calendar(decimal.unix_ns + card_->time_scale().lead_s * kSecond).tm_yday + 1;
            return {day > 255 ? "pass" : "note",
                    fmt::format("the formats agree on day {}{}", day,
                                day > 255 ? "" : "; only a day above 255 tests its ninth bit")};
        });
    }

    Finding restored() {
        std::vector<std::string> differing;
        const Value after = snapshot(differing);
        // The card changes the others by itself, and no check writes them.
        for (const char* name : {"mode", "register-format", "heartbeat", "clock-output"}) {
            if (after[name] != settings_[name]) {
                differing.push_back(fmt::format("{}, which was {}", name, to_json(settings_[name])));
            }
        }
        if (bus().read(Register::kControl) != control_) {
            differing.push_back(fmt::format("CONTROL, which was {:#x}", control_));
        }
        return judged(differing.empty(),
                      differing.empty() ? "the card is as it was" : "check " + join(differing, "; "));
    }

    /// The mark is a bit that drives no pin.
    Finding reopen() {
        if (!bus().info().outlasts_closing) {
            return {"skip", "the simulated card does not outlast its closing"};
        }
        constexpr std::uint32_t kMark = control_bit::kEventLockout;
        card_->control().assign(kMark, kMark);
        card_.reset();
        card_ = std::make_unique<Card>(host_.open());
        const bool kept = (card_->control().value() & kMark) != 0;
        card_->control().assign(kMark | control_bit::kClockOutput, control_);
        return judged(
            kept,
            kept ? "closing and opening the card does not reset it"
                 : "closing or opening the card resets it, which can cost its settings and its lock; use --source uio");
    }

    const SelftestHost& host_;
    std::unique_ptr<Card> card_;
    Value settings_ = Value::Object{};
    std::uint32_t control_ = 0;
    Value checks_;
    bool failed_ = false;
    bool interrupted_ = false;
};

}  // namespace

Value run_selftest(const SelftestHost& host) {
    return Selftest(host).run();
}

}  // namespace bc635
