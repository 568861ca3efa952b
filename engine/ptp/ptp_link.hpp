#pragma once

#include <optional>
#include <string>

#include "engine/ptp/ptp_device.hpp"
#include "engine/ptp/pulse_port.hpp"

namespace bc635 {

/// A PTP clock and its pulse, both open for reading only. It outlasts the clock's removal: the calls of PulsePort then
/// give nothing. All other calls are for the owner's thread.
class PtpLink final : public PulsePort {
public:
    /// Throws Error if the clock cannot be opened or read.
    PtpLink(PtpDevice device, bool with_pulse, SystemRoots roots);
    PtpLink(const PtpLink&) = delete;
    PtpLink& operator=(const PtpLink&) = delete;

    FetchedPulse fetch(std::int64_t wait_ns) noexcept override;
    std::optional<PtpReading> read_clock() noexcept override { return clock_.read(); }

    const PtpDevice& device() const noexcept { return device_; }
    /// From when it was opened, or last taken up.
    const PtpReading& opening_reading() const noexcept { return opening_reading_; }

    /// Lets go of a clock that has been removed, and takes up the next one of the same device. True if it just did.
    bool maintain();
    /// Why there is no clock now, if that is so.
    const std::optional<std::string>& loss() const noexcept { return loss_; }
    /// The clock is back, and cannot be used.
    bool is_refused() const noexcept { return refused_; }

private:
    void take_up(PtpDevice device);
    void let_go() noexcept;
    void read_first();

    PtpDevice device_;
    SystemRoots roots_;
    std::optional<FileIdentity> identity_;
    // Their numbers never change, so other threads need no lock: another file is put behind them.
    Fd clock_file_;
    Fd pulse_file_;
    PtpClock clock_;
    PtpReading opening_reading_;
    std::optional<FileIdentity> primed_;
    std::optional<std::string> loss_;
    bool refused_ = false;
};

}  // namespace bc635
