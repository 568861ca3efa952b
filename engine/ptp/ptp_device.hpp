// What sysfs says of the PTP clocks. Nothing here opens one, or needs root.
#pragma once

#include <bc635/value.hpp>

#include <optional>
#include <string>
#include <vector>

#include "engine/system/roots.hpp"

namespace bc635 {

struct PtpDevice {
    Path node;         ///< /dev/ptpN
    Path folder;       ///< Its own, in sysfs.
    Path parent;       ///< That of the device that has it, which outlasts the clock's number. Empty for none.
    std::string name;  ///< The driver's name for the clock.
    std::string driver;
    std::string slot;  ///< The PCI address; empty on any other bus.
    std::vector<std::string> interfaces;
    bool simulated = false;
    std::int64_t fastest_slew_ppb = 0;
    std::int64_t stamp_inputs = 0;
    Path pulse_node;  ///< /dev/ppsN; empty if it claims no pulse.

    Path pulse_switch() const { return folder / "pps_enable"; }
    bool is_card() const { return driver == "uio_bc635"; }
    /// Its handler reports a second that has passed with the next time stamp of any kind, as of ptp4l's packets.
    bool pulses_while_off() const { return driver == "igb" || driver == "igc"; }
    /// It has interfaces, and none of them is up now.
    bool is_down() const;
    /// Throws Error if the driver takes an offset off already.
    void check_reference_offset(std::int64_t offset_ns) const;
    /// Nothing if its pulse is a real interrupt on the second.
    std::optional<std::string> why_no_alarm() const;
    /// What it can do, for people.
    std::string abilities() const;
};

/// By number.
std::vector<PtpDevice> list_ptp_devices(const SystemRoots& roots = {});
/// By path, interface or PCI address, or the only one if the name is empty. Throws Error, listing those that there are.
PtpDevice choose_ptp_device(const std::string& name, const SystemRoots& roots = {});

struct PulseInterrupt {
    int number = 0;
    std::string handler;
    std::vector<std::string> shared_with;
};

/// Which of the device's interrupts carries the pulse. Nothing while its driver has not claimed that one.
std::optional<PulseInterrupt> find_pulse_interrupt(const PtpDevice& device, const SystemRoots& roots = {});

/// For `cards`.
Value describe_ptp_device(const PtpDevice& device, const SystemRoots& roots = {});

}  // namespace bc635
