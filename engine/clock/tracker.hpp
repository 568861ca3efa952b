#pragma once

#include "engine/clock/estimator.hpp"

namespace bc635 {

/// What a device says of its reference.
struct ReferenceFacts {
    bool gives_time_of_day = false;  ///< As a time code or GPS does. Otherwise somebody has set the seconds.
    bool runs_free = false;          ///< It has no reference, whatever its status says.
    LeapSecond leap;
};

/// Follows one source's clock.
class ClockTracker {
public:
    explicit ClockTracker(const ClockLimits& limits) : estimator_(limits) {}
    virtual ~ClockTracker() = default;

    /// Takes in the latest reading. It never waits for a device.
    virtual ClockModel update() = 0;
    /// False while the way from the device's time to UTC rests on a guess.
    virtual bool scale_is_sure() const { return true; }
    /// What it takes off the device's time for a time scale that it has worked out, beyond any reference offset.
    virtual std::int64_t guessed_lead_ns() const { return 0; }
    std::uint64_t surprises() const noexcept { return estimator_.surprises(); }
    /// Takes over what was known of the same clock, before its source was opened anew.
    void continue_from(const ClockTracker& earlier) { *this = earlier; }

protected:
    ClockEstimator estimator_;
    ReferenceFacts facts_;
    std::uint8_t status_ = BC635_STATUS_UNSYNCHRONISED;
};

}  // namespace bc635
