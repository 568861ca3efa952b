#include "libbc635/clock/line.hpp"

#include <algorithm>
#include <cmath>

namespace bc635 {
namespace {

constexpr double kSlopeUnit = 0x1p32;
/// A lead is worked off in this time. One that would take more than a tenth of the rate is a step.
constexpr double kCatchUpNs = 200 * kMillisecond;
constexpr std::int64_t kLargestLead = 20 * kMillisecond;

/// Any count, from any page, must give a number that can be added to a time.
std::uint64_t scale_far(std::uint64_t ticks, std::uint64_t slope) noexcept {
    return static_cast<std::uint64_t>(
        std::min(static_cast<double>(ticks) * static_cast<double>(slope) / kSlopeUnit, 1e18));
}

std::uint64_t ticks_in(double duration_ns, double ns_per_tick) noexcept {
    return static_cast<std::uint64_t>(std::clamp(duration_ns, 0.0, double{kLineLife}) / ns_per_tick);
}

bc635_time line_before_leap(const ClockLine& line, std::uint64_t ticks) noexcept {
    bc635_time time;
    if (ticks < line.core.start_ticks) {
        // The counter has started again, as it may after a suspend.
        line.core.fill(0, time);
        mark_stale(time, INFINITY);
        return time;
    }
    const std::uint64_t passed = ticks - line.core.start_ticks;
    line.core.fill(std::min(passed, line.life_ticks), time);
    if (passed >= line.life_ticks) {
        const std::uint64_t overdue_ns = scale_far(passed - line.life_ticks, line.core.slope);
        time.unix_ns = static_cast<std::int64_t>(time.unix_ns + overdue_ns);
        add_error(time, static_cast<double>(scale_far(passed - line.life_ticks, line.core.error_slope)) + 2);
        mark_stale(time, static_cast<double>(overdue_ns));
    }
    return time;
}

/// The model from this moment on, with a leap that has come already made.
ClockModel model_from(ClockModel model, std::int64_t raw_ns) noexcept {
    const bc635_time now = model.at(raw_ns);
    if (now.step_count != model.step_count) {
        model.unix_ns += model.leap.jump_ns();
        model.step_count = now.step_count;
        model.leap = {};
    }
    model.fresh_until_raw_ns = std::min(model.fresh_until_raw_ns, raw_ns + kLineLife);
    return model;
}

}  // namespace

bc635_time ClockLine::at(std::uint64_t ticks) const noexcept {
    bc635_time time = line_before_leap(*this, ticks);
    model.leap.apply(time);
    return time;
}

ClockLine LineMaker::make(const ClockModel& model, const CounterScale& scale, const ClockLine* last) {
    ClockLine line{.model = model_from(model, scale.raw_ns)};
    const bc635_time target = line.model.at(scale.raw_ns);
    const double true_slope = scale.ns_per_tick * (1 + model.gain) * kSlopeUnit;

    LineCore& core = line.core;
    core.start_ticks = scale.ticks;
    core.unix_ns = target.unix_ns;
    core.slope = std::llround(true_slope);
    if (last != nullptr) {
        const bc635_time served = last->at(scale.ticks);
        const std::int64_t lead_ns = served.unix_ns - target.unix_ns;
        if (scale.continuous && served.step_count == target.step_count + added_steps_ &&
            std::abs(lead_ns) <= kLargestLead) {
            core.slope = std::llround(true_slope * (1 - std::max(static_cast<double>(lead_ns), 0.0) / kCatchUpNs));
            const std::uint64_t slower = last->core.slope - std::min(last->core.slope, core.slope);
            const std::uint64_t head_start_ns = scale_far(ticks_in(kHandover, scale.ns_per_tick), slower) + 3;
            core.unix_ns = std::max(target.unix_ns, served.unix_ns + static_cast<std::int64_t>(head_start_ns));
        } else {
            added_steps_ = served.step_count + 1 - target.step_count;
        }
    }
    line.model.step_count += added_steps_;

    const auto ahead_ns = static_cast<double>(static_cast<std::int64_t>(core.unix_ns) - target.unix_ns);
    // A count is up to a tick old, which on arm64 can be 50 ns.
    const double tick_ns = std::max(scale.ns_per_tick, 1.0);
    core.error_ns = add_bounds(target.error_ns, to_bound(ahead_ns + 2 * scale.error_ns + tick_ns + 1));
    core.error_slope = to_bound(std::abs(static_cast<double>(core.slope) - true_slope) +
                                (model.error_rate * scale.ns_per_tick * kSlopeUnit) + scale.rate_error * true_slope);
    core.utc_margin_ns = model.utc_margin_ns;
    core.label =
        std::bit_cast<std::uint64_t>(LineLabel{line.model.step_count, target.status, target.source, target.leap});
    line.life_ticks = ticks_in(static_cast<double>(line.model.fresh_until_raw_ns - scale.raw_ns), scale.ns_per_tick);
    core.plain_ticks = line.life_ticks;
    if (line.model.leap.sign != 0) {
        const auto until_leap_ns =
            static_cast<double>(line.model.leap.due_ns() - static_cast<std::int64_t>(core.unix_ns));
        core.plain_ticks = std::min(core.plain_ticks, ticks_in(until_leap_ns / 2, scale.ns_per_tick));
    }
    return line;
}

}  // namespace bc635
