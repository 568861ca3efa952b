#include "libbc635/clock/stretch.hpp"

#include <cmath>

namespace bc635 {

HostMoment HostMoment::read() noexcept {
    HostMoment best{.error_ns = INT64_MAX};
    for (int attempt = 0; attempt < 5 && best.error_ns > 250; ++attempt) {
        const std::int64_t before_ns = now_ns(CLOCK_MONOTONIC_RAW);
        const std::int64_t monotonic_ns = now_ns(CLOCK_MONOTONIC);
        const std::int64_t real_ns = now_ns(CLOCK_REALTIME);
        const std::int64_t bracket_ns = now_ns(CLOCK_MONOTONIC_RAW) - before_ns;
        if (bracket_ns < best.error_ns) {
            best = {before_ns + bracket_ns / 2, monotonic_ns, real_ns, bracket_ns + 1};
        }
    }
    return best;
}

std::int64_t HostMoment::step_since(const HostMoment& earlier) const noexcept {
    const std::int64_t step_ns = (real_ns - monotonic_ns) - (earlier.real_ns - earlier.monotonic_ns);
    return std::abs(step_ns) > 2 * (error_ns + earlier.error_ns) ? step_ns : 0;
}

ClockStretch::Next ClockStretch::next(const HostMoment& now, const ClockModel& latest) const noexcept {
    ClockStretch following = *this;
    following.start = end;
    following.end = now;
    if (!is_short()) {
        following.earlier_rate = raw_rate();
        following.earlier_change = std::abs(raw_rate() - earlier_rate);
    }
    // A model from after a leap second has forgotten it, and would be a second out for the stamps before it.
    if (model.at(end.raw_ns).step_count == model.at(now.raw_ns).step_count) {
        following.model = latest;
    }
    const std::int64_t step_ns = now.step_since(end);
    if (step_ns == 0) {
        const bc635_time expected = model.at(latest.raw_ns);
        const bc635_time found = latest.at(latest.raw_ns);
        // The models agree on a leap second that came as announced.
        if (latest.step_count != model.step_count && found.step_count != expected.step_count) {
            following.learn_of({model.raw_ns, latest.raw_ns,
                                std::abs(static_cast<double>(found.unix_ns - expected.unix_ns)) +
                                    static_cast<double>(expected.error_ns) + static_cast<double>(found.error_ns)});
        }
        return {std::nullopt, following};
    }
    ClockStretch before_step = following;
    before_step.end.real_ns -= step_ns;
    if (latest.step_count != model.step_count) {
        // A card that follows the host's clock, as the simulated one does, has jumped with it.
        before_step.model = model;
    } else if (latest.source == BC635_SOURCE_HOST) {
        ++following.model.step_count;  // The model has yet to learn of it.
    }
    following.start.real_ns += step_ns;
    following.era_began_ns = now.monotonic_ns;
    ++following.era;
    return {before_step, following};
}

void ClockStretch::learn_of(const SourceJump& later) noexcept {
    if (later.until_raw_ns <= jump.until_raw_ns || later.from_raw_ns >= end.raw_ns) {
        return;
    }
    jump = jump.until_raw_ns > start.raw_ns
               ? SourceJump{jump.from_raw_ns, later.until_raw_ns, jump.reach_ns + later.reach_ns}
               : later;
}

double ClockStretch::raw_rate() const noexcept {
    const std::int64_t length_ns = end.real_ns - start.real_ns;
    return length_ns > 0 ? static_cast<double>(end.raw_ns - start.raw_ns) / static_cast<double>(length_ns) : 1;
}

std::int64_t ClockStretch::raw_at(std::int64_t stamp_ns) const noexcept {
    return start.raw_ns + std::llround(static_cast<double>(stamp_ns - start.real_ns) * raw_rate());
}

bc635_time ClockStretch::at(std::int64_t stamp_ns) const noexcept {
    const std::int64_t raw_ns = raw_at(stamp_ns);
    bc635_time time = model.at(raw_ns);
    if (model.source == BC635_SOURCE_HOST) {
        time.unix_ns = stamp_ns;
        time.error_ns = 0;
        return time;
    }
    if (raw_ns > jump.from_raw_ns && raw_ns < jump.until_raw_ns) {
        add_error(time, jump.reach_ns);
    }
    // If a slew began or changed in it, a straight line errs by less than the whole stretch has gained by that. One
    // that began in the stretch before and ends in this may leave both with the same mean rate.
    const double change = std::abs(raw_rate() - earlier_rate) + earlier_change;
    add_error(time, static_cast<double>(start.error_ns + end.error_ns + 2) +
                        change * std::abs(static_cast<double>(end.real_ns - start.real_ns)));
    return time;
}

void cover_both(bc635_time& time, const bc635_time& other) noexcept {
    const std::uint64_t reach_ns = add_bounds(std::abs(other.unix_ns - time.unix_ns), other.error_ns);
    if (reach_ns > time.error_ns) {
        time.utc_error_ns = add_bounds(time.utc_error_ns, reach_ns - time.error_ns);
        time.error_ns = reach_ns;
    }
}

}  // namespace bc635
