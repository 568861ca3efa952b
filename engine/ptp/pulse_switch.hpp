// A PTP clock's pulse has one switch for all programs, which cannot be read.
#pragma once

#include "engine/ptp/ptp_device.hpp"
#include "engine/ptp/pulse_port.hpp"
#include "libbc635/base/file.hpp"

namespace bc635 {

/// Watches for up to 3.5 s. Nothing while the interface is down, since no pulse comes then either way.
std::optional<bool> pulse_is_on(PulsePort& port, const PtpDevice& device);

/// Turns the pulse on, and when it is destroyed off again, if it was off. sysfs does that without write access to the
/// clock.
class PulseSwitch {
public:
    explicit PulseSwitch(PulsePort& port) : port_(port) {}
    PulseSwitch(const PulseSwitch&) = delete;
    PulseSwitch& operator=(const PulseSwitch&) = delete;
    ~PulseSwitch();

    /// Returns once a pulse has come. Throws Error.
    void require(const PtpDevice& device);
    /// For a new clock that has had time to pulse. It does not wait.
    void take_up(const PtpDevice& device);

private:
    bool turn_on(const PtpDevice& device, bool was_on);

    PulsePort& port_;
    Path file_;
    std::optional<FileIdentity> turned_on_;
};

}  // namespace bc635
