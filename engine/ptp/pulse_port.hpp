#pragma once

#include <cstdint>
#include <optional>

#include "engine/clock/ptp_clock.hpp"
#include "engine/clock/stamp_converter.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// A later pulse may be one that is off; see PtpDevice::pulses_while_off.
inline constexpr std::int64_t kPromptPulse = kMillisecond;

struct Pulse {
    std::uint32_t sequence = 0;
    std::int64_t real_ns = 0;  ///< When the interrupt handler ran, by CLOCK_REALTIME.
};

struct FetchedPulse {
    enum class End : std::uint8_t { kWoken, kTimeout, kSignal };

    End end = End::kWoken;
    std::optional<Pulse> latest;  ///< The kernel keeps no earlier one.
    std::int64_t seen_real_ns = 0;
};

/// All that a sampler asks of a PTP clock and of the host. Any thread may call it, and no call allocates.
class PulsePort {
public:
    virtual ~PulsePort() = default;

    /// With no time to wait, it only looks. Otherwise it waits for the next pulse, even if one has not been fetched.
    virtual FetchedPulse fetch(std::int64_t wait_ns) noexcept = 0;
    virtual std::optional<PtpReading> read_clock() noexcept = 0;
    virtual HostMoment host_now() noexcept { return HostMoment::read(); }
};

}  // namespace bc635
