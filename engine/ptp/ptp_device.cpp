#include "engine/ptp/ptp_device.hpp"

#include <net/if.h>

#include <algorithm>
#include <cstdlib>

#include "engine/clock/ptp_clock.hpp"
#include "engine/system/interrupts.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Empty if there is none.
Path link_target(const Path& link) {
    std::error_code missing;
    return std::filesystem::canonical(link, missing);
}

PtpDevice read_ptp_device(const std::string& entry, const SystemRoots& roots) {
    const Path folder = roots.sysfs / "class/ptp" / entry;
    const Path parent = folder / "device";
    PtpDevice device{.node = roots.dev / entry,
                     .folder = link_target(folder),
                     .parent = link_target(parent),
                     .name = printable(read_attribute(folder / "clock_name").value_or("")),
                     .driver = link_target(parent / "driver").filename(),
                     .interfaces = list_folder(parent / "net"),
                     // QEMU's subsystem ID, which the card model takes.
                     .simulated = read_attribute(parent / "subsystem_vendor") == "0x1af4" &&
                                  read_attribute(parent / "subsystem_device") == "0x1100",
                     .fastest_slew_ppb = read_integer_attribute(folder / "max_adjustment").value_or(0),
                     .stamp_inputs = read_integer_attribute(folder / "n_external_timestamps").value_or(0)};
    if (link_target(parent / "subsystem").filename() == "pci") {
        device.slot = device.parent.filename();
    }
    for (const std::string& pulse : list_folder(roots.sysfs / "class/pps")) {
        if (read_attribute(roots.sysfs / "class/pps" / pulse / "name") == entry) {
            device.pulse_node = roots.dev / pulse;
        }
    }
    return device;
}

/// igb and igc give the interface's bare name to the vector that is not a queue's.
bool handles_pulse(const PtpDevice& device, const std::string& handler) {
    if (device.driver == "ptp_ocp") {
        return handler.starts_with("ocp") && handler.ends_with(".pps");
    }
    return device.is_card() ? handler == device.driver : std::ranges::count(device.interfaces, handler) > 0;
}

}  // namespace

bool PtpDevice::is_down() const {
    const std::vector<std::string> names = list_folder(parent / "net");  // They may have been renamed.
    return !interfaces.empty() && !names.empty() && std::ranges::all_of(names, [this](const std::string& interface) {
        const std::optional<std::string> flags = read_attribute(parent / "net" / interface / "flags");
        return flags && (std::strtoul(flags->c_str(), nullptr, 16) & IFF_UP) == 0;
    });
}

void PtpDevice::check_reference_offset(std::int64_t offset_ns) const {
    if (is_card() && offset_ns != 0) {
        throw bad_input(
            "uio_bc635 takes the reference offset of the card's last user off {}, so it could be taken off twice; "
            "leave out --reference-offset, or use --source uio",
            node.native());
    }
}

/// Others claim a pulse and never report one, or stamp it with the clock's own time, which looks like no latency.
std::optional<std::string> PtpDevice::why_no_alarm() const {
    if (pulse_node.empty()) {
        return "it has no pulse per second";
    }
    if (driver == "igb" || driver == "igc" || driver == "ptp_ocp" || is_card()) {
        return std::nullopt;
    }
    return fmt::format(
        "the pulse of {} is not known to be an interrupt on the second, as those of igb, igc, ptp_ocp and "
        "uio_bc635 are",
        driver.empty() ? "its driver" : driver);
}

std::string PtpDevice::abilities() const {
    const std::optional<std::string> why = why_no_alarm();
    return why ? "gives time and no alarms: " + *why : "gives time, and an alarm each second";
}

std::vector<PtpDevice> list_ptp_devices(const SystemRoots& roots) {
    std::vector<std::string> entries = list_folder(roots.sysfs / "class/ptp");
    std::ranges::stable_sort(entries, {}, [](const std::string& entry) { return entry.size(); });
    return mapped(entries, [&](const std::string& entry) { return read_ptp_device(entry, roots); });
}

PtpDevice choose_ptp_device(const std::string& name, const SystemRoots& roots) {
    const std::vector<PtpDevice> all = list_ptp_devices(roots);
    const bool is_slot = name.find(':') != std::string::npos && name.find('/') == std::string::npos;
    const Path entry = name.empty() || is_slot ? Path() : find_ptp_clock(name, roots).filename();
    std::vector<PtpDevice> fitting;
    std::ranges::copy_if(all, std::back_inserter(fitting), [&](const PtpDevice& device) {
        return name.empty() || (is_slot ? device.slot == name : device.node.filename() == entry);
    });
    if (fitting.size() == 1) {
        return fitting.front();
    }
    const std::string choices = join(mapped(all, [](const PtpDevice& device) { return device.node.native(); }), ", ");
    if (!fitting.empty()) {
        throw bad_input("there are {} PTP clocks; choose one with --device: {}", all.size(), choices);
    }
    if (all.empty()) {
        throw environment_error("this machine has no PTP clock; 'ethtool -T INTERFACE' says if a network card has one");
    }
    throw environment_error("there is no PTP clock at {}; choose --device from {}", quote(name), choices);
}

std::optional<PulseInterrupt> find_pulse_interrupt(const PtpDevice& device, const SystemRoots& roots) {
    if (device.why_no_alarm()) {
        return std::nullopt;
    }
    std::vector<std::string> numbers = list_folder(device.parent / "msi_irqs");
    if (numbers.empty()) {
        numbers.push_back(read_attribute(device.parent / "irq").value_or(""));
    }
    for (const std::string& text : numbers) {
        const auto number = static_cast<int>(to_integer(text).value_or(-1));
        const InterruptLine line = read_interrupt_line(number, roots.sysfs, roots.procfs).value_or(InterruptLine());
        for (const std::string& handler : line.handlers) {
            if (handles_pulse(device, handler)) {
                return PulseInterrupt{number, handler, other_handlers(handler, line.handlers)};
            }
        }
    }
    return std::nullopt;
}

Value describe_ptp_device(const PtpDevice& device, const SystemRoots& roots) {
    const std::optional<PulseInterrupt> interrupt = find_pulse_interrupt(device, roots);
    return Value::Object{{"kind", "ptp"},
                         {"device", device.node.native()},
                         {"name", device.name},
                         {"slot", unless_empty(device.slot)},
                         {"interfaces", device.interfaces},
                         {"simulated", device.simulated},
                         {"driver", unless_empty(device.driver)},
                         {"source", "ptp"},
                         {"irq", interrupt ? Value(interrupt->number) : Value()},
                         {"shared_with", interrupt ? Value(interrupt->shared_with) : Value()},
                         {"pps", unless_empty(device.pulse_node.native())},
                         {"alarms", !device.why_no_alarm()},
                         {"external_stamps", device.stamp_inputs},
                         {"abilities", device.abilities()}};
}

}  // namespace bc635
