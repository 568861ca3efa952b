// Fits a clock's offset and rate against the raw clock. It only calculates.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libbc635/base/time.hpp"
#include "libbc635/clock/model.hpp"

namespace bc635 {

/// The source showed `unix_ns` at some moment between the two readings of CLOCK_MONOTONIC_RAW.
struct ClockSample {
    std::int64_t raw_before_ns = 0;
    std::int64_t unix_ns = 0;
    std::int64_t raw_after_ns = 0;
    bool steered = false;  ///< The source may be pulling its rate about, as a card does that is not locked.
    bool stepped = false;  ///< It is known to have jumped since the last sample.
};

/// What the bound takes for granted. The defaults are those of a card.
struct ClockLimits {
    std::int64_t resolution_ns = 0;  ///< The source's time is up to this much later than it shows.
    double drift_ppm = 500;          ///< The largest difference between its rate and the raw clock's.
    double wander_ppm = 1;           ///< The most that this difference changes within 20 s.
    double steered_wander_ppm = 50;
    /// A sample that misses the bound by more than this is a jump; by less, a change of rate.
    std::int64_t least_jump_ns = 20 * kMicrosecond;
};

/// Each sample confines the offset to an interval, and each pair of samples the rate. The model is the middle of what
/// all recent intervals have in common, and its bound is the distance to the edge. So a delayed read, whose interval is
/// wide, does no harm, and nothing is assumed about where in its bracket a read took place.
class ClockEstimator {
public:
    explicit ClockEstimator(const ClockLimits& limits) : limits_(limits) {}

    /// Ignores a sample that is no newer than the last.
    void add(const ClockSample& sample);
    /// Replaces the last announcement. One whose time has come is ignored.
    void announce(const LeapSecond& leap);

    /// Only after the first sample. The status, the source and the margin to UTC are the caller's to fill in.
    const ClockModel& model() const noexcept { return model_; }
    /// How often a sample has missed the bound, other than by a leap second or a known step.
    std::uint64_t surprises() const noexcept { return surprises_; }

private:
    struct Range {
        double low = 0;
        double high = 0;

        double middle() const noexcept { return (low + high) / 2; }
        double radius() const noexcept { return (high - low) / 2; }
        Range widened(double by) const noexcept { return {low - by, high + by}; }
        void narrow_to(const Range& other) noexcept;
    };

    /// At `raw_ns`, the source was `offset_ns` ahead of the raw clock, give or take `radius_ns`.
    struct Point {
        std::int64_t raw_ns = 0;
        std::int64_t offset_ns = 0;
        double radius_ns = 0;
        /// The current gain lies within the wander of this: the tightest edges of the mean gains since earlier points.
        Range gain;
    };

    void settle_leap(const Point& point, bool& stepped);
    void check_fit(Point& point, bool stepped);
    void remember(Point point);
    bool fit();
    void start_afresh(Point point);
    double miss_ns(const Point& point) const noexcept;
    double wander() const noexcept;
    Range any_gain() const noexcept { return Range{}.widened(limits_.drift_ppm / 1e6); }

    ClockLimits limits_;
    std::vector<Point> points_;
    ClockModel model_;
    std::int64_t last_raw_ns_ = INT64_MIN;
    std::optional<std::int64_t> steered_raw_ns_;
    std::int64_t settled_midnight_ns_ = 0;
    std::uint64_t surprises_ = 0;
};

}  // namespace bc635
