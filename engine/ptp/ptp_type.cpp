#include <net/if.h>
#include <unistd.h>

#include <algorithm>
#include <climits>

#include "engine/ptp/ptp_link.hpp"
#include "engine/ptp/ptp_source.hpp"
#include "engine/ptp/pulse_switch.hpp"
#include "engine/sources/source_type.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

std::vector<Path> ptp_nodes(const PtpDevice& device) {
    return device.why_no_alarm() ? std::vector{device.node} : std::vector{device.node, device.pulse_node};
}

std::optional<std::string> why_unreadable(const PtpDevice& device) {
    for (const Path& node : ptp_nodes(device)) {
        if (access(node.c_str(), R_OK) != 0) {
            return fmt::format("this user cannot read {}: {}", node.native(), errno_text());
        }
    }
    return std::nullopt;
}

/// A clock that cannot be read is left as it is, for the daemon to report.
std::optional<bool> watch_pulse_of(const PtpDevice& device) {
    try {
        PtpLink link(device, true, {});
        return pulse_is_on(link, device);
    } catch (const Error&) {
        return std::nullopt;
    }
}

Diagnosis ptp_finding(const PtpDevice& device) {
    std::vector<std::string> facts{device.driver.empty() ? device.name : device.driver};
    std::ranges::copy(device.interfaces, std::back_inserter(facts));
    if (!device.slot.empty()) {
        facts.push_back(device.slot);
    }
    if (device.simulated) {
        facts.emplace_back("simulated");
    }
    std::string text = fmt::format("{} ({}) {}", device.node.native(), join(facts, ", "), device.abilities());
    if (const std::optional<PulseInterrupt> line = find_pulse_interrupt(device)) {
        text += fmt::format(", on IRQ {}, {}", line->number,
                            line->shared_with.empty() ? "not shared" : "shared with " + join(line->shared_with, ", "));
    }
    const std::optional<std::string> refusal = why_unreadable(device);
    // It is never the source unless it is named, so nothing about it is a problem.
    return {"source ptp", refusal || device.why_no_alarm() ? Diagnosis::Level::kNote : Diagnosis::Level::kOk,
            refusal ? fmt::format("{}; {}, but root and the service can", text, *refusal) : text};
}

class AnyPtpClock final : public SourceType {
public:
    AnyPtpClock()
        : SourceType({.names = {"ptp"},
                      .one_alarm = true,
                      .own_device = true,
                      .takes_alarm = true,
                      .only_period_ns = kSecond}) {}

    /// A PCI address comes as the card's source has spelt it.
    std::string parse_device(std::string_view text) const override {
        const bool is_path = text.find('/') != std::string_view::npos && text.size() < PATH_MAX;
        const bool is_interface = text.size() < IFNAMSIZ && text.find_first_of(": ") == std::string_view::npos;
        const bool is_slot = text.size() >= 12 && text.size() <= 13 && std::ranges::count(text, ':') == 2 &&
                             text[text.size() - 2] == '.' &&
                             text.find_first_not_of("0123456789abcdef:.") == std::string_view::npos;
        if (text.empty() || printable(text) != text || !(is_path || is_interface || is_slot)) {
            throw bad_input("a PTP clock is named like /dev/ptp0 or eth0");
        }
        return std::string(text);
    }

    void check(const MeasureOptions& options) const override {
        if (options.period_ns.value_or(kSecond) != kSecond) {
            throw bad_input("a PTP clock pulses once a second; leave out --period");
        }
        if (options.alarm != "auto" && options.alarm != "pps") {
            throw bad_input("a PTP clock has no {}, only its pulse per second; leave out --alarm", options.alarm);
        }
    }

    std::string find_device(const MeasureOptions& options) const override {
        const PtpDevice device = choose_ptp_device(options.device);
        return device.slot.empty() ? device.node.native() : device.slot;
    }

    void check_machine(const MeasureOptions& options) const override {
        const PtpDevice device = choose_ptp_device(options.device);
        device.check_reference_offset(options.reference_offset_ns);
        if (const std::optional<std::string> refusal = why_unreadable(device)) {
            throw environment_error("{}", *refusal);
        }
    }

    std::vector<DeviceSwitch> switches(const MeasureOptions& options) const override {
        const PtpDevice device = choose_ptp_device(options.device);
        if (device.why_no_alarm()) {
            return {};
        }
        return {{device.pulse_switch(), [device] { return watch_pulse_of(device); }}};
    }

    std::vector<Path> prepare_loans(const MeasureOptions& options, const Complain& /*complain*/) const override {
        if (const std::optional<PulseInterrupt> line = find_pulse_interrupt(choose_ptp_device(options.device))) {
            return {fmt::format("/proc/irq/{}/smp_affinity_list", line->number)};
        }
        return {};
    }

    std::vector<Path> read_only_loans(const MeasureOptions& options) const override {
        return ptp_nodes(choose_ptp_device(options.device));
    }

    std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& roots) const override {
        const PtpDevice device = choose_ptp_device(options.device, roots);
        if (device.why_no_alarm() && !options.may_lack_alarms) {
            throw environment_error("{} {}. It still serves time, capture and bc635d; to measure, use --source host",
                                    device.node.native(), device.abilities());
        }
        return open_ptp_source(device, options, roots);
    }

    std::unique_ptr<ClockFeed> open_clock(const MeasureOptions& options) const override {
        return open_ptp_feed(choose_ptp_device(options.device), options);
    }

    std::vector<Diagnosis> diagnose() const override {
        std::vector<Diagnosis> findings;
        std::ranges::transform(list_ptp_devices(), std::back_inserter(findings), ptp_finding);
        if (findings.empty()) {
            findings.push_back({"source ptp", Diagnosis::Level::kNote, "this machine has no PTP clock"});
        }
        return findings;
    }
};

}  // namespace

void add_ptp_clock(SourceTypes& types) {
    static const AnyPtpClock type;
    types.push_back(&type);
}

}  // namespace bc635
