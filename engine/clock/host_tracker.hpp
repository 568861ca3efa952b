#pragma once

#include <sys/timex.h>

#include "engine/clock/tracker.hpp"
#include "engine/system/clock_steps.hpp"

namespace bc635 {

/// What the kernel says of its own clock.
struct KernelDiscipline {
    std::uint64_t utc_error_ns = BC635_ERROR_UNKNOWN;  ///< Known only while a time daemon keeps the clock.
    LeapSecond leap;

    /// From what adjtimex gave and returned.
    static KernelDiscipline from(const timex& state, int outcome, std::int64_t now_unix_ns) noexcept;
};

/// A time daemon may slew the host's clock by a tenth, and start or stop a slew of 500 ppm at any moment. The kernel's
/// other clocks show its steps, so none is guessed.
inline constexpr ClockLimits kHostClockLimits{.drift_ppm = 110'000, .wander_ppm = 500, .least_jump_ns = INT64_MAX};

/// Follows CLOCK_REALTIME.
class HostTracker final : public ClockTracker {
public:
    /// Takes two milliseconds, to learn the rate.
    HostTracker();

    ClockModel update() override;

private:
    ClockSteps steps_;
};

}  // namespace bc635
