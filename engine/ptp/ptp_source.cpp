#include "engine/ptp/ptp_source.hpp"

#include "engine/ptp/clock_reader.hpp"
#include "engine/ptp/ptp_link.hpp"
#include "engine/ptp/ptp_tracker.hpp"
#include "engine/ptp/pulse_stream.hpp"
#include "engine/ptp/pulse_switch.hpp"
#include "engine/system/served_line.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kNotablePtpRead = 50 * kMicrosecond;

/// Keeps a sampler alive that has nothing to wait for.
class NoAlarms final : public AlarmStream {
public:
    void start(Recorder& recorder) noexcept override {
        recorder.expect({CLOCK_MONOTONIC, now_ns(CLOCK_MONOTONIC) + kDay});
    }

    void serve_next(Recorder& recorder) noexcept override {
        const timespec pause = to_timespec(kSecond);
        nanosleep(&pause, nullptr);
        start(recorder);
    }
};

class PtpSource final : public AlarmSource {
public:
    PtpSource(const PtpDevice& device, const MeasureOptions& options, const SystemRoots& roots)
        : options_(options),
          roots_(roots),
          why_no_alarm_(device.why_no_alarm()),
          link_(device, !why_no_alarm_, roots),
          info_{.name = "ptp",
                .simulated = device.simulated,
                .period_ns = kSecond,
                .stages = {"irq", "user"},
                .one_stream_only = true,
                .device = device.slot.empty() ? device.node.native() : device.slot} {
        if (!why_no_alarm_) {
            pulse_.require(device);
            find_line();
        }
    }

    const SourceInfo& info() const override { return info_; }

    std::unique_ptr<AlarmStream> open_stream(int cpu) override {
        if (why_no_alarm_) {
            return std::make_unique<NoAlarms>();
        }
        cpu_ = cpu;
        steer();
        return std::make_unique<PulseStream>(link_, link_.opening_reading(), health_);
    }

    std::unique_ptr<ClockTracker> track_clock() override {
        if (!reader_) {
            reader_.emplace(link_);
        }
        return std::make_unique<PtpTracker>(link_.device(), options_,
                                            link_.read_clock().value_or(link_.opening_reading()),
                                            [this] { return reader_->take(); });
    }

    Errand upkeep() override {
        const std::int64_t now = now_ns(CLOCK_MONOTONIC);
        const bool is_new = link_.maintain() && !why_no_alarm_;
        if (is_new || (enable_at_ns_ != kUnbounded && link_.device().is_down())) {
            enable_at_ns_ = now + 1500 * kMillisecond;
        } else if (now >= enable_at_ns_) {
            enable_at_ns_ = kUnbounded;
            if (!link_.loss()) {
                pulse_.take_up(link_.device());
            }
        } else if (may_be_turned_off()) {
            write_attribute(link_.device().pulse_switch(), "1");
        }
        // A driver gives up its interrupt while its interface is down, and may get another.
        if (const std::uint64_t resumptions = health_.resumptions; resumptions != seen_resumptions_) {
            seen_resumptions_ = resumptions;
            find_line();
            steer();
        } else if (line_ && is_measuring()) {
            line_->retry_steering();
        }
        return {};
    }

    bool wants_loan() override {
        return link_.loss() ? link_.is_refused() : health_.state == PulseState::kSilent || may_be_turned_off();
    }

    Value conditions() override {
        const PtpDevice& device = link_.device();
        Value conditions = Value::Object{{"alarm", why_no_alarm_ ? "none" : "pps"},
                                         {"slot", unless_empty(device.slot)},
                                         {"ptp_clock", device.node.native()},
                                         {"ptp_driver", unless_empty(device.driver)}};
        if (!why_no_alarm_) {
            conditions.set("phase_ns", 0).set("due_uncertainty_ns", health_.uncertainty_ns.load());
        }
        if (options_.reference_offset_ns != 0) {
            conditions.set("reference_offset_ns", options_.reference_offset_ns);
        }
        // A clock that is away keeps the place that it had.
        if (line_ && is_measuring()) {
            line_conditions_.set("irq", line_->conditions());
            add_counters(line_conditions_, earlier_line_conditions_);
        }
        return conditions.update(line_conditions_);
    }

    std::vector<std::string> warnings() override {
        std::vector<std::string> all = line_ && is_measuring() ? line_->warnings() : std::vector<std::string>{};
        const auto add = [&all](bool applies, std::string text) {
            if (applies) {
                all.push_back(std::move(text));
            }
        };
        add(why_no_alarm_.has_value(), "nothing is measured: the PTP clock " + link_.device().abilities());
        add(!why_no_alarm_ && !line_, "the pulse's interrupt was not found, so it is neither recorded nor steered");
        add(link_.loss().has_value(), "the PTP clock was lost: " + link_.loss().value_or(""));
        add(health_.faults > 0,
            fmt::format("the PTP clock was gone or gave no pulses for a time, as when {} or another program turns the "
                        "pulse off; the seconds meanwhile count as missed",
                        link_.device().is_card() ? "uio_bc635 masks a stuck status, which the kernel's log would show,"
                                                 : "its interface is down"));
        add(health_.lost > 0,
            "a pulse was lost, or its handler ran over a second late; it counts as missed, and is in no maximum");
        add(link_.device().pulses_while_off() && health_.late_runs > 0,
            fmt::format("pulses in a row came over {} late, which may be no latency: {} also gives late pulses after "
                        "another program has turned the pulse off",
                        format_duration(kPromptPulse), link_.device().driver));
        add(health_.steps > 0, "the PTP clock or the host's was stepped; the pulse at each step counts as missed");
        add(health_.uncertainty_ns > kNotablePtpRead,
            fmt::format("a reading of the PTP clock was uncertain by over {}, and so is its sample; see the due "
                        "uncertainty",
                        format_duration(kNotablePtpRead)));
        return all;
    }

    Value status() override {
        Value status = Value::Object{{"ptp", Value::Object{{"device", link_.device().node.native()},
                                                           {"driver", unless_empty(link_.device().driver)},
                                                           {"slot", unless_empty(link_.device().slot)},
                                                           {"alarms", !why_no_alarm_},
                                                           {"lost_because", link_.loss()},
                                                           {"faults", health_.faults.load()},
                                                           {"steps", health_.steps.load()}}}};
        if (!is_measuring()) {
            status.set("state", link_.loss() || health_.state == PulseState::kGone ? "card_gone" : "card_silent");
        }
        return status;
    }

private:
    bool is_measuring() const { return !link_.loss() && health_.state == PulseState::kMeasuring; }

    bool may_be_turned_off() const {
        return is_measuring() && link_.device().pulses_while_off() && health_.in_late_run;
    }

    void find_line() {
        line_.reset();
        earlier_line_conditions_ = line_conditions_;
        if (const std::optional<PulseInterrupt> found = find_pulse_interrupt(link_.device(), roots_)) {
            line_.emplace(found->number, found->handler, roots_, [this] {
                // A clock that has just been removed gives no count.
                return pulses_ = link_.fetch(0).latest.value_or(Pulse{pulses_}).sequence;
            });
        }
    }

    void steer() {
        if (line_) {
            line_->serve_on(cpu_, options_.priority);
        }
    }

    const MeasureOptions options_;
    const SystemRoots roots_;
    const std::optional<std::string> why_no_alarm_;
    PtpLink link_;
    SourceInfo info_;
    PulseHealth health_;
    PulseSwitch pulse_{link_};
    std::int64_t enable_at_ns_ = kUnbounded;
    std::optional<PtpClockReader> reader_;

    int cpu_ = 0;
    std::uint32_t pulses_ = 0;
    std::uint64_t seen_resumptions_ = 0;
    std::optional<ServedLine> line_;
    Value line_conditions_ = Value::Object{{"irq", nullptr}};
    Value earlier_line_conditions_;  ///< For the counts of earlier lines.
};

}  // namespace

std::unique_ptr<AlarmSource> open_ptp_source(const PtpDevice& device, const MeasureOptions& options,
                                             const SystemRoots& roots) {
    device.check_reference_offset(options.reference_offset_ns);
    return std::make_unique<PtpSource>(device, options, roots);
}

}  // namespace bc635
