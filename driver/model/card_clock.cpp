#include "driver/model/card_clock.hpp"

#include <algorithm>
#include <cmath>

#include "driver/model/calendar.hpp"

namespace bc635::model {
namespace {

// Whole numbers keep time_at and reference_at exact inverses, so an alarm is never predicted a nanosecond off.
using Wide = __int128;

constexpr double kMaxDriftPpm = 100'000;
constexpr std::int64_t kMaxSteppedNs = kDayNs * 365 * 140;

}  // namespace

std::int64_t CardClock::time_at(std::int64_t reference_ns) const {
    const Wide elapsed = floor_div(Wide{reference_ns - anchor_reference_ns_} * rate_, kNominalRate);
    return anchor_ns_ + stepped_ns_ + static_cast<std::int64_t>(elapsed);
}

std::int64_t CardClock::reference_at(std::int64_t time_ns) const {
    const Wide scaled = Wide{time_ns - stepped_ns_ - anchor_ns_} * kNominalRate;
    return anchor_reference_ns_ + static_cast<std::int64_t>(floor_div(scaled + rate_ - 1, rate_));
}

void CardClock::set_drift(std::int64_t reference_ns, double ppm) {
    const double limited = std::isnan(ppm) ? 0 : std::clamp(ppm, -kMaxDriftPpm, kMaxDriftPpm);
    const std::int64_t rate = kNominalRate + std::llround(limited * 1e6);
    if (rate != rate_) {
        anchor_ns_ = time_at(reference_ns) - stepped_ns_;
        anchor_reference_ns_ = reference_ns;
        rate_ = rate;
    }
}

void CardClock::step(std::int64_t step_ns) {
    stepped_ns_ += std::clamp(step_ns, -kMaxSteppedNs - stepped_ns_, kMaxSteppedNs - stepped_ns_);
}

}  // namespace bc635::model
