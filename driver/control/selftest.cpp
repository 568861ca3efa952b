#include "driver/control/selftest.hpp"

#include <algorithm>

#include "driver/alarm/alarm.hpp"
#include "driver/alarm/faults.hpp"
#include "driver/card/time_reader.hpp"
#include "driver/control/controller.hpp"
#include "driver/control/event_watch.hpp"
#include "driver/control/hardware_facts.hpp"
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
    explicit Selftest(const SelftestHost& host) : host_(host) {}

    Value run() {
        report_ = Value::Object{{"format", "bc635-selftest"},
                                {"version", 1},
                                {"program", BC635_VERSION},
                                {"started", format_time(host_.wall())},
                                {"machine", host_.machine}};
        for (const char* unknown : {"model", "source", "simulated", "generation", "pci", "bus_read_ns", "registers"}) {
            report_.set(unknown, nullptr);
        }
        report_.set("conditions", Value::Object{}).set("warnings", Value::Array{});
        open();
        record("settings", [this] { return card_ ? read_settings() : unopened(); });
        check(
            "pci", [this] { return pci(); }, false);
        check("bus-read", [this] { return bus_read(); });
        check("pointers", [this] { return pointers(); });
        check("command-latency", [this] { return command_latency(); });
        check("battery", [this] { return battery(); });
        check("clock-rate", [this] { return clock_rate(); });
        check("time-of-day", [this] { return time_of_day(); });
        check("interrupt", [this] { return interrupt(); });
        check("masked-status", [this] { return masked_status(); });
        check("pps", [this] { return alarm({AlarmKind::kPps, kSecond}); });
        check("heartbeat", [this] { return alarm(kHeartbeatPlan); });
        check("divider-load",
              [this] { return with_alarm(kHeartbeatPlan, [this](const Alarm&) { return divider_load(); }); });
        check("event-capture",
              [this] { return with_alarm(kHeartbeatPlan, [this](const Alarm&) { return event_capture(); }); });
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
        record("restored", [this] { return card_ ? restored() : unopened(); });
        check("reopen", [this] { return reopen(); });
        return report_.set("settings", settings_)
            .set("unanswered", unanswered_)
            .set("answers", answers_)
            .set("checks", checks_)
            .set("interrupted", interrupted_)
            .set("passed", !failed_ && !interrupted_);
    }

private:
    using Check = std::function<Finding()>;
    static constexpr AlarmPlan kHeartbeatPlan{AlarmKind::kHeartbeat, 10 * kMillisecond};

    Transport& bus() { return card_->transport(); }
    Reading now() { return TimeReader(*card_).require(); }
    Value read(const std::string& name) { return CardController(*card_).get({name})["settings"].items()[0]["value"]; }

    static Finding attempt(const Check& run_check) {
        try {
            return run_check();
        } catch (const std::exception& error) {
            return judged(false, error.what());
        }
    }

    void record(const std::string& name, const Check& run_check) {
        const Finding finding = attempt(run_check);
        failed_ = failed_ || finding.verdict == "fail";
        checks_.push(Value::Object{{"name", name}, {"verdict", finding.verdict}, {"detail", finding.detail}});
    }

    static Finding unopened() { return {"skip", "the card could not be opened"}; }

    void check(const std::string& name, const Check& run_check, bool needs_card = true) {
        interrupted_ = interrupted_ || !host_.proceed(name);
        record(name, [&] {
            return interrupted_ ? Finding{"skip", "interrupted"} : needs_card && !card_ ? unopened() : run_check();
        });
    }

    /// A mistake of the user's is no finding, and is thrown.
    void open() {
        Finding finding = judged(true, "its firmware answers");
        try {
            std::unique_ptr<Transport> transport = host_.open();
            const TransportInfo& way = transport->info();
            report_.set("source", way.name).set("simulated", way.simulated);
            report_.set("generation", way.generation == Generation::kV2 ? "V2" : "V1");
            std::vector<std::string> warnings = transport->warnings();
            report_.set("conditions", transport->conditions()).set("warnings", warnings);
            report_.set("registers", read_registers(*transport));
            card_ = std::make_unique<Card>(std::move(transport));
            std::ranges::copy(card_->time_scale_doubts(), std::back_inserter(warnings));
            report_.set("model", card_->model()).set("warnings", warnings);
        } catch (const Error& error) {
            if (error.kind() == Error::Kind::kBadInput) {
                throw;
            }
            finding = judged(false, error.what());
        }
        record("open", [&] { return finding; });
    }

    Finding read_settings() {
        control_ = bus().read(Register::kControl);
        const Value all = CardController(*card_).get({});
        for (const Value& entry : all["settings"].items()) {
            const CardSetting& setting = find_card_setting(entry["name"].as_string());
            // The report is meant to be sent, so it leaves out the antenna's position.
            if (entry["note"] == "no answer") {
                unanswered_.push_back(setting.name);
            } else if (!entry["value"].is_null() && setting.name != "gps-position") {
                settings_.set(setting.name, entry["value"]);
                if (setting.kind == CardSetting::Kind::kStored) {
                    answers_.set(fmt::format("{:#04x}", setting.request_id()),
                                 hex_bytes(card_->mailbox().request(setting.request_id(), setting.read_length)));
                }
            }
        }
        const std::string count = fmt::format("{} were read", settings_.members().size());
        return unanswered_.empty() ? judged(true, count)
                                   : Finding{"note", count + "; no answer for " + join(unanswered_, ", ")};
    }

    Finding bus_read() {
        const std::int64_t read_ns = card_->time_bus_read();
        report_.set("bus_read_ns", read_ns);
        return {"note",
                fmt::format("a read takes {}, so each offset is uncertain by at least that", format_duration(read_ns))};
    }

    Finding pci() {
        if (!host_.probe) {
            return {"skip", "the simulated card is on no bus"};
        }
        const PciCard card = host_.probe();
        report_.set("pci", pci_facts(card));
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
        // Two take turns, since a repeated request needs another before it.
        std::vector<std::uint8_t> ids;
        for (const char* name : {"year", "heartbeat", "register-format", "serial-number"}) {
            if (!settings_[name].is_null() && ids.size() < 2) {
                ids.push_back(find_card_setting(name).id);
            }
        }
        if (ids.empty()) {
            return {"skip", "no setting could be read"};
        }
        std::vector<std::int64_t> times_ns;
        for (std::size_t i = 0; i < 10; ++i) {
            const std::int64_t began_ns = bus().clock().raw_ns();
            card_->mailbox().request(ids[i % ids.size()], 1);
            times_ns.push_back(bus().clock().raw_ns() - began_ns);
        }
        return judged(true,
                      fmt::format("10 requests took from {} to {} each", format_duration(std::ranges::min(times_ns)),
                                  format_duration(std::ranges::max(times_ns))));
    }

    Finding battery() {
        if (settings_["battery"].is_null()) {
            return {"skip", "the card does not say"};
        }
        const std::string state = settings_["battery"].as_string();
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
        const bool raised = (bus().read(Register::kIntStat) & interrupt_bit::kPps) != 0;
        const bool stuck = card_->status_sticks(interrupt_bit::kPps, kSecond);
        card_->disable_interrupt(interrupt_bit::kPps);
        card_->mailbox().require_card();
        if (stuck) {
            return judged(false, describe_stuck_status(AlarmKind::kPps));
        }
        return judged(came,
                      came ? "the 1PPS interrupt arrives" : describe_silence(AlarmKind::kPps, raised, bus().info()));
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
                return card_->status_sticks(interrupt_bit::kPps, kSecond)
                           ? judged(false, describe_stuck_status(AlarmKind::kPps))
                           : judged(true, "INTSTAT sets while masked");
            }
        }
        return judged(false, "INTSTAT does not set while masked, so --source poll cannot measure");
    }

    /// Runs the check while the alarm is programmed. `restored` tells what could not be put back.
    Finding with_alarm(const AlarmPlan& plan, const std::function<Finding(const Alarm&)>& run_check) {
        Alarm running(*card_, plan, false);
        Finding finding = attempt([&] { return run_check(running); });
        if (std::optional<std::string> failure = running.put_back()) {
            not_restored_ = std::move(failure);
        }
        return finding;
    }

    Finding alarm(const AlarmPlan& plan) {
        return with_alarm(plan, [](const Alarm& running) {
            const DueTime& due = running.due();
            return judged(true, fmt::format("it comes {} after its {}, to within {}", format_duration(due.error_ns),
                                            due.edge == HeartbeatEdge::kUnknown  ? "time"
                                            : due.edge == HeartbeatEdge::kRising ? "rising edge"
                                                                                 : "falling edge",
                                            format_duration(due.uncertainty_ns)));
        });
    }

    /// Halves the period of the running heartbeat, early in a second, and sees which of the two it then has.
    Finding divider_load() {
        const Heartbeat before = card_->heartbeat();
        if (floor_mod(now().unix_ns, kSecond) > kSecond / 2) {
            await_next_second(*card_);
        }
        const std::int64_t second = floor_div(now().unix_ns, kSecond);
        card_->set_heartbeat(heartbeat_for(kHeartbeatPlan.period_ns / 2).value());
        const std::optional<std::int64_t> seen_ns = measure_heartbeat(*card_, 10 * kHeartbeatPlan.period_ns);
        const bool same_second = floor_div(now().unix_ns, kSecond) == second;
        card_->set_heartbeat(before);
        if (!seen_ns || !same_second) {
            return {"note", "it could not be seen when new dividers take effect"};
        }
        return {"note",
                *seen_ns < kHeartbeatPlan.period_ns * 3 / 4
                    ? "new dividers take effect at once"
                    : "new dividers do not take effect before the card's next second, which the driver waits for"};
    }

    Finding event_capture() {
        if (bus().conditions()["ptp_events"] == Value(true)) {
            return {"skip", "the PTP clock has the event input"};
        }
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
        const std::string owners = card_->time_scale().format == TimeFormat::kBinary ? "binary" : "decimal";
        if (card_->leaves_unanswered(command_id::kFormat)) {
            return format == owners ? run_check()
                                    : Finding{"skip", "the card does not tell its format, so that is left alone"};
        }
        const auto use = [this](const std::string& which) { CardController(*card_).set({"register-format=" + which}); };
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
        if (first.verdict != "pass") {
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
        // The card changes the others by itself, and no check writes them.
        for (const char* name : {"mode", "register-format", "heartbeat", "clock-output"}) {
            if (!settings_[name].is_null() && read(name) != settings_[name]) {
                differing.push_back(fmt::format("check {}, which was {}", name, to_json(settings_[name])));
            }
        }
        if (bus().read(Register::kControl) != control_) {
            differing.push_back(fmt::format("check CONTROL, which was {:#x}", control_));
        }
        if (not_restored_) {
            differing.push_back(*not_restored_);
        }
        return judged(differing.empty(), differing.empty() ? "the card is as it was" : join(differing, "; "));
    }

    /// The mark is a bit that drives no pin.
    Finding reopen() {
        if (!bus().info().outlasts_closing) {
            return {"skip", "the simulated card does not outlast its closing"};
        }
        if (bus().conditions()["ptp_events"] == Value(true)) {
            return {"skip", "the PTP clock has the event input"};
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
    Value report_;
    Value settings_ = Value::Object{};
    Value answers_ = Value::Object{};
    std::vector<std::string> unanswered_;
    std::optional<std::string> not_restored_;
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
