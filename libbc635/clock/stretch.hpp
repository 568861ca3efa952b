// The way from a CLOCK_REALTIME stamp to a source's time, across slews and steps. It only calculates.
#pragma once

#include <cstdint>
#include <optional>

#include "libbc635/base/time.hpp"
#include "libbc635/clock/model.hpp"

namespace bc635 {

/// The host's clocks at one moment.
struct HostMoment {
    std::int64_t raw_ns = 0;
    std::int64_t monotonic_ns = 0;
    std::int64_t real_ns = 0;
    std::int64_t error_ns = 0;  ///< How far any two of them may be from simultaneous.

    static HostMoment read() noexcept;
    /// How far CLOCK_REALTIME has been stepped since then; 0 if the readings cannot tell.
    std::int64_t step_since(const HostMoment& earlier) const noexcept;
};

using ReadMoment = HostMoment (*)();

/// A jump of the source, which lies somewhere between two readings of it.
struct SourceJump {
    std::int64_t from_raw_ns = 0;
    std::int64_t until_raw_ns = 0;
    double reach_ns = 0;  ///< From the time on one side to the far end of the other side's bound.
};

/// The time between two looks at the clocks. One that holds a step of the host's clock is kept twice, once for each
/// side, since either may have lasted for all of it.
struct ClockStretch {
    /// A shorter one says too little of the rate.
    static constexpr std::int64_t kShortestNs = 20 * kMillisecond;

    struct Next;

    HostMoment start;
    HostMoment end;
    std::uint64_t era = 0;                  ///< Rises with each step of the host's clock.
    std::int64_t era_began_ns = INT64_MIN;  ///< At the latest, on the monotonic clock.
    double earlier_rate = 1;                ///< The `raw_rate` before it.
    double earlier_change = 0;              ///< How far that was from the one before.
    ClockModel model;
    SourceJump jump;  ///< The latest.

    /// What lies between its end and now.
    Next next(const HostMoment& now, const ClockModel& latest) const noexcept;

    /// A jump may have come before its end, and been seen only later.
    void learn_of(const SourceJump& later) noexcept;

    bool is_short() const noexcept { return end.raw_ns - start.raw_ns < kShortestNs; }
    bool holds(std::int64_t stamp_ns) const noexcept { return stamp_ns >= start.real_ns && stamp_ns <= end.real_ns; }
    double raw_rate() const noexcept;
    std::int64_t raw_at(std::int64_t stamp_ns) const noexcept;
    std::int64_t monotonic_at(std::int64_t stamp_ns) const noexcept {
        return start.monotonic_ns + (stamp_ns - start.real_ns);
    }
    /// The source's time, with a bound that includes the way there.
    bc635_time at(std::int64_t stamp_ns) const noexcept;
};

struct ClockStretch::Next {
    std::optional<ClockStretch> before_step;
    ClockStretch latest;
};

/// Widens the bounds of `time`, so that they hold if `other` is the true one.
void cover_both(bc635_time& time, const bc635_time& other) noexcept;

}  // namespace bc635
