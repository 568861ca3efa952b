#include "engine/ptp/ptp_tracker.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "engine/clock/named_offset.hpp"

namespace bc635 {
namespace {

/// A host that has only its battery clock to go by is mostly this near.
constexpr std::int64_t kScaleMatchesWithin = 2 * kSecond;
/// No oscillator is this far out, so a servo is pulling the clock to a time that it does not have yet.
constexpr double kPullInGain = 1000e-6;

ClockLimits ptp_clock_limits(const PtpDevice& device) {
    ClockLimits limits{.resolution_ns = device.is_card() ? 100 : 0};
    limits.drift_ppm += std::clamp(static_cast<double>(device.fastest_slew_ppb) / 1000, 0.0, 110'000.0);
    return limits;
}

}  // namespace

PtpTracker::PtpTracker(const PtpDevice& device, const MeasureOptions& options, const PtpReading& first, Read read)
    : ClockTracker(ptp_clock_limits(device)),
      read_(std::move(read)),
      simulated_(device.simulated),
      given_lead_ns_(options.reference_offset_given ? std::optional(options.reference_offset_ns) : std::nullopt),
      scale_is_sure_(options.reference_offset_given) {
    add(first);
    guesses_changed_ = 0;
}

void PtpTracker::add(const PtpReading& reading) {
    // After a gap, the bound may have grown enough to hide a step.
    const bool was_away = reading.raw_before_ns > estimator_.model().fresh_until_raw_ns;
    estimator_.add({reading.raw_before_ns, reading.clock_ns, reading.raw_after_ns, /*steered=*/true});
    const bool stepped = std::exchange(seen_steps_, estimator_.model().step_count) != estimator_.model().step_count;
    const ClockModel& model = estimator_.model();
    pulled_in_ = std::abs(model.gain) - (pulled_in_ ? 0 : model.error_rate) > kPullInGain;
    if (given_lead_ns_) {
        return;
    }
    // TAI's lead grows with a leap second. A step of the host's clock alone changes nothing.
    const std::int64_t tai_ns = tai_lead_s() * kSecond;
    bool is_tai = guessed_lead_ns_ != 0;
    if (stepped || was_away || pulled_in_ || !scale_is_sure_) {
        const bool fits_tai = std::abs(reading.ahead_of_real_ns() - tai_ns) <= kScaleMatchesWithin;
        const bool fits = fits_tai || std::abs(reading.ahead_of_real_ns()) <= kScaleMatchesWithin;
        scale_is_sure_ = fits && !pulled_in_;
        is_tai = fits ? fits_tai : is_tai;
    }
    const std::int64_t lead_ns = is_tai ? tai_ns : 0;
    guesses_changed_ += std::exchange(guessed_lead_ns_, lead_ns) != lead_ns && !stepped ? 1 : 0;
}

ClockModel PtpTracker::update() {
    if (const std::optional<PtpReading> reading = read_()) {
        add(*reading);
    }
    ClockModel model = estimator_.model();
    model.unix_ns -= given_lead_ns_.value_or(guessed_lead_ns_);
    model.step_count += guesses_changed_;
    model.status = pulled_in_ ? BC635_STATUS_UNSYNCHRONISED : BC635_STATUS_UNKNOWN;
    model.source = simulated_ ? BC635_SOURCE_SIMULATED : BC635_SOURCE_PTP;
    return model;
}

}  // namespace bc635
