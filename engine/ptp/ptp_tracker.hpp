#pragma once

#include <functional>
#include <optional>

#include "engine/clock/ptp_clock.hpp"
#include "engine/clock/tracker.hpp"
#include "engine/measure/options.hpp"
#include "engine/ptp/ptp_device.hpp"

namespace bc635 {

/// Follows a PTP clock, which says neither whether it is locked nor on which time scale it runs. Unless the options
/// give its lead over UTC, it is taken to keep TAI or UTC if it is that near to the host's, at first and after each
/// step or fast slew. During such a slew it is unsynchronised.
class PtpTracker final : public ClockTracker {
public:
    using Read = std::function<std::optional<PtpReading>()>;

    PtpTracker(const PtpDevice& device, const MeasureOptions& options, const PtpReading& first, Read read);

    ClockModel update() override;
    bool scale_is_sure() const override { return scale_is_sure_; }
    std::int64_t guessed_lead_ns() const override { return guessed_lead_ns_; }

private:
    void add(const PtpReading& reading);

    Read read_;
    bool simulated_;
    std::optional<std::int64_t> given_lead_ns_;
    bool scale_is_sure_;
    bool pulled_in_ = false;
    std::int64_t guessed_lead_ns_ = 0;
    std::uint32_t guesses_changed_ = 0;
    std::uint32_t seen_steps_ = 0;
};

}  // namespace bc635
