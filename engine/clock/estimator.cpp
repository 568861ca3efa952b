#include "engine/clock/estimator.hpp"

#include <algorithm>
#include <cmath>

namespace bc635 {
namespace {

/// A point's gain looks as far back again, and the model serves for kSampleLife: 20 s in all.
constexpr std::int64_t kFitWindow = 8500 * kMillisecond;
constexpr std::int64_t kSampleLife = 3 * kSecond;
/// Of the older points, only the quickest read in each such stretch is kept.
constexpr std::int64_t kPointSpacing = 500 * kMillisecond;
/// The kernel makes its leap at the first tick after the second.
constexpr std::int64_t kLeapLateness = 50 * kMillisecond;

}  // namespace

void ClockEstimator::Range::narrow_to(const Range& other) noexcept {
    low = std::max(low, other.low);
    high = std::min(high, other.high);
}

void ClockEstimator::add(const ClockSample& sample) {
    const std::int64_t bracket_ns = sample.raw_after_ns - sample.raw_before_ns;
    const std::int64_t raw_ns = sample.raw_before_ns + bracket_ns / 2;
    if (bracket_ns < 0 || raw_ns <= last_raw_ns_) {
        return;
    }
    last_raw_ns_ = raw_ns;
    if (sample.steered) {
        steered_raw_ns_ = raw_ns;
    }
    // Two nanoseconds cover the rounding here and in the model.
    const double radius_ns =
        (static_cast<double>(bracket_ns) * (1 + any_gain().high) + static_cast<double>(limits_.resolution_ns)) / 2 + 2;
    Point point{raw_ns, sample.unix_ns + limits_.resolution_ns / 2 - raw_ns, radius_ns, any_gain()};
    if (!points_.empty()) {
        bool stepped = sample.stepped;
        settle_leap(point, stepped);
        check_fit(point, stepped);
    }
    remember(point);
    if (!fit()) {
        ++surprises_;
        start_afresh(point);
    }
    model_.fresh_until_raw_ns = raw_ns + kSampleLife;
}

void ClockEstimator::announce(const LeapSecond& leap) {
    const bool past = leap.midnight_ns == settled_midnight_ns_ || leap.due_ns() <= model_.unix_ns;
    // A card withdraws its announcement as it leaps, which may be before the sample that shows the leap.
    const bool imminent = model_.leap.sign != 0 && model_.leap.due_ns() <= model_.unix_ns + kSampleLife;
    if (!imminent) {
        model_.leap = past ? LeapSecond{} : leap;
    }
}

/// How far the point is ahead of the model.
double ClockEstimator::miss_ns(const Point& point) const noexcept {
    return static_cast<double>(point.offset_ns - (model_.unix_ns - model_.raw_ns)) -
           static_cast<double>(point.raw_ns - model_.raw_ns) * model_.gain;
}

double ClockEstimator::wander() const noexcept {
    const bool steered = steered_raw_ns_ && last_raw_ns_ - *steered_raw_ns_ <= 2 * kFitWindow;
    return (steered ? limits_.steered_wander_ppm : limits_.wander_ppm) / 1e6;
}

/// Readers make an announced leap by themselves, and count a step. Here the model catches up with them.
void ClockEstimator::settle_leap(const Point& point, bool& stepped) {
    const LeapSecond leap = model_.leap;
    const std::int64_t past_due_ns = model_.unix_ns + (point.raw_ns - model_.raw_ns) - leap.due_ns();
    if (leap.sign == 0 || past_due_ns < -kLeapLateness) {
        return;
    }
    if (std::abs(miss_ns(point) - static_cast<double>(leap.jump_ns())) < kLeapLateness) {
        for (Point& earlier : points_) {
            earlier.offset_ns += leap.jump_ns();
        }
        model_.unix_ns += leap.jump_ns();
        ++model_.step_count;
        stepped = false;
    } else if (past_due_ns > kLeapLateness) {
        model_.step_count += 2;  // The source did not leap, so the readers' step is taken back.
    } else {
        return;
    }
    settled_midnight_ns_ = leap.midnight_ns;
    model_.leap = {};
}

/// Forgets the earlier points if this one shows that they no longer hold.
void ClockEstimator::check_fit(Point& point, bool stepped) {
    const auto age_ns = static_cast<double>(point.raw_ns - model_.raw_ns);
    const double overdue_ns = std::max(age_ns - kSampleLife, 0.0);
    const double excess_ns = std::abs(miss_ns(point)) - point.radius_ns - model_.error_ns -
                             age_ns * (model_.error_rate + wander()) - overdue_ns * kStaleErrorRate;
    if (excess_ns <= 0 && !stepped) {
        return;
    }
    const bool beyond_any_rate = excess_ns > 2 * age_ns * any_gain().high;
    if (stepped || beyond_any_rate) {
        point.gain = Range{model_.gain, model_.gain}.widened(model_.error_rate);  // A jump leaves the rate alone.
    }
    model_.step_count += stepped || excess_ns > static_cast<double>(limits_.least_jump_ns) ? 1 : 0;
    surprises_ += stepped ? 0 : 1;
    points_.clear();
}

void ClockEstimator::remember(Point point) {
    std::erase_if(points_, [&](const Point& old) { return point.raw_ns - old.raw_ns > kFitWindow; });
    if (points_.size() >= 2) {
        const auto last = points_.end() - 1;
        const auto before = last - 1;
        if (last->raw_ns / kPointSpacing == before->raw_ns / kPointSpacing) {
            points_.erase(last->radius_ns < before->radius_ns ? before : last);
        }
    }
    for (const Point& earlier : points_) {
        const auto gained_ns = static_cast<double>(point.offset_ns - earlier.offset_ns);
        const auto apart_ns = static_cast<double>(point.raw_ns - earlier.raw_ns);
        const double doubt_ns = point.radius_ns + earlier.radius_ns;
        point.gain.narrow_to({(gained_ns - doubt_ns) / apart_ns, (gained_ns + doubt_ns) / apart_ns});
    }
    points_.push_back(point);
}

/// False if the points have nothing in common.
bool ClockEstimator::fit() {
    const Point& latest = points_.back();
    Range gain = any_gain();
    for (const Point& point : points_) {
        gain.narrow_to(point.gain.widened(wander()));
    }
    Range offset = Range{}.widened(latest.radius_ns);
    for (const Point& point : points_) {
        const auto ahead_ns = static_cast<double>(point.offset_ns - latest.offset_ns);
        const auto age_ns = static_cast<double>(latest.raw_ns - point.raw_ns);
        offset.narrow_to(Range{ahead_ns + gain.low * age_ns, ahead_ns + gain.high * age_ns}.widened(point.radius_ns));
    }
    if (gain.radius() < 0 || offset.radius() < 0) {
        return false;
    }
    model_.raw_ns = latest.raw_ns;
    model_.unix_ns = latest.raw_ns + latest.offset_ns + std::llround(offset.middle());
    model_.error_ns = offset.radius();
    // One point says nothing new of the rate, so the last guess stands.
    model_.gain = points_.size() > 1 ? gain.middle() : std::clamp(model_.gain, gain.low, gain.high);
    model_.error_rate = std::max(gain.high - model_.gain, model_.gain - gain.low);
    return true;
}

void ClockEstimator::start_afresh(Point point) {
    point.gain = any_gain();
    points_.assign(1, point);
    fit();
}

}  // namespace bc635
