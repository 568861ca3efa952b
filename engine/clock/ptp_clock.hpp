// Reads a PTP hardware clock, and never changes one.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "engine/system/roots.hpp"

namespace bc635 {

/// The /dev/ptpN of a path, which may be a link, or of a network interface. It opens no clock. Throws Error.
Path find_ptp_clock(const std::string& path_or_interface, const SystemRoots& roots = {});

/// The clock showed `clock_ns`, on its own time scale, at some moment within each of the two brackets.
struct PtpReading {
    std::int64_t clock_ns = 0;
    std::int64_t real_before_ns = 0;  ///< CLOCK_REALTIME.
    std::int64_t real_after_ns = 0;
    std::int64_t raw_before_ns = 0;  ///< CLOCK_MONOTONIC_RAW.
    std::int64_t raw_after_ns = 0;

    /// The clock less CLOCK_REALTIME, and how far that may be out either way.
    std::int64_t ahead_of_real_ns() const noexcept { return clock_ns - real_before_ns - error_ns(); }
    std::int64_t error_ns() const noexcept { return (real_after_ns - real_before_ns + 1) / 2; }
};

class PtpClock {
public:
    /// An ioctl: 0, or -1 with errno set.
    using Ask = std::function<int(unsigned long request, void* argument)>;

    /// Opens it read-only, since write access is all it takes to set the clock. Throws Error.
    explicit PtpClock(const Path& device);
    /// On a stand-in for the kernel.
    PtpClock(Path device, Ask ask);

    const Path& device() const noexcept { return device_; }

    /// The quickest of `tries` reads, by the best way that the driver has. Any thread may call it, and it does not
    /// allocate. If it gives nothing, errno is set: to ENODEV, for good, once the clock has been removed.
    std::optional<PtpReading> read(unsigned tries = 3) const noexcept;

private:
    std::optional<PtpReading> read_crossed() const noexcept;
    std::optional<PtpReading> read_bracketed(unsigned tries) const noexcept;

    Path device_;
    Ask ask_;
    bool crosses_ = false;  ///< The hardware stamps both clocks at once.
};

}  // namespace bc635
