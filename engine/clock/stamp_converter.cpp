#include "engine/clock/stamp_converter.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// A shorter stretch is lengthened by the next refresh, so that the memory covers 80 s at least.
constexpr std::int64_t kShortestStretch = 20 * kMillisecond;
constexpr std::size_t kMostStretches = 4096;
/// Packets from different CPUs may be out of order by this much.
constexpr std::int64_t kStampDisorder = 10 * kMillisecond;
constexpr std::int64_t kLargestStampLead = kMillisecond;

}  // namespace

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

double StampConverter::Stretch::raw_rate() const noexcept {
    const std::int64_t length_ns = end.real_ns - start.real_ns;
    return length_ns > 0 ? static_cast<double>(end.raw_ns - start.raw_ns) / static_cast<double>(length_ns) : 1;
}

std::int64_t StampConverter::Stretch::raw_at(std::int64_t stamp_ns) const noexcept {
    return start.raw_ns + std::llround(static_cast<double>(stamp_ns - start.real_ns) * raw_rate());
}

std::int64_t StampConverter::Stretch::monotonic_at(std::int64_t stamp_ns) const noexcept {
    return start.monotonic_ns + (stamp_ns - start.real_ns);
}

StampConverter::StampConverter(ClockFeed& feed, ReadMoment read_moment) : feed_(feed), read_moment_(read_moment) {
    const ClockModel model = feed_.model();
    const HostMoment now = read_moment_();
    append({.start = now, .end = now, .era = model.step_count, .model = model});
}

void StampConverter::refresh() {
    map_ = {};
    const ClockModel model = feed_.model();
    const HostMoment now = read_moment_();
    const Stretch last = stretches_.back();
    Stretch next{.start = last.end, .end = now, .era = last.era, .model = model};
    // A model from after a leap second has forgotten it, and would be a second out for the stamps before it.
    if (last.model.at(last.end.raw_ns).step_count != last.model.at(now.raw_ns).step_count) {
        next.model = last.model;
    }

    const std::int64_t step_ns = (now.real_ns - now.monotonic_ns) - (last.end.real_ns - last.end.monotonic_ns);
    if (std::abs(step_ns) > 2 * (now.error_ns + last.end.error_ns)) {
        Stretch before_step = next;
        before_step.end.real_ns -= step_ns;
        // A card that follows the host's clock, as the simulated one does, has jumped with it.
        before_step.model = model.step_count == last.model.step_count ? model : last.model;
        append(before_step);
        next.start.real_ns += step_ns;
        ++next.era;
    } else if (last.end.raw_ns - last.start.raw_ns < kShortestStretch && model.step_count == last.model.step_count) {
        next.start = last.start;
        stretches_.pop_back();
    }
    append(next);
}

/// If a slew began or changed within a stretch, a straight line errs by less than the whole stretch has gained by it.
void StampConverter::append(Stretch stretch) {
    const bool rate_known =
        !stretches_.empty() && stretches_.back().end.raw_ns - stretches_.back().start.raw_ns >= kShortestStretch;
    const double rate_change = stretch.raw_rate() - (rate_known ? stretches_.back().raw_rate() : 1);
    stretch.error_ns = static_cast<double>(stretch.start.error_ns + stretch.end.error_ns) +
                       std::abs(rate_change * static_cast<double>(stretch.end.real_ns - stretch.start.real_ns));
    stretches_.push_back(stretch);
    if (stretches_.size() > kMostStretches) {
        stretches_.pop_front();
    }
}

bc635_time StampConverter::time_of(std::int64_t stamp_ns) {
    const StampMap& map = map_for(stamp_ns);
    bc635_time time = map.time;
    time.unix_ns = map.convert(stamp_ns);
    const std::int64_t since_ns = stamp_ns - latest_.stamp_ns;
    const std::int64_t lead_ns = latest_.unix_ns + (since_ns - since_ns / 8) - time.unix_ns;
    // A lead beyond the bounds comes from a step of either clock.
    if (lead_ns > 0 && since_ns >= 0 && time.step_count == latest_.step_count && lead_ns <= kLargestStampLead &&
        static_cast<std::uint64_t>(lead_ns) <= add_bounds(time.error_ns, latest_.error_ns)) {
        time.unix_ns += lead_ns;
        add_error(time, static_cast<double>(lead_ns));
    }
    if (since_ns >= 0 || since_ns < -kStampDisorder) {
        latest_ = {stamp_ns, time.unix_ns, time.error_ns, time.step_count};
    }
    return time;
}

void StampConverter::find_map(std::int64_t stamp_ns) {
    refresh();
    if (choose_stretch(stamp_ns)) {
        return;
    }
    reached_era_ = 0;
    reached_monotonic_ns_ = 0;
    if (choose_stretch(stamp_ns)) {
        return;
    }
    // Nothing is known of the host's clock at that time.
    Stretch guess = stretches_.back();
    guess.start = guess.end;
    map_by(guess, stamp_ns, stamp_ns, 0);
    mark_stale(map_.time, std::abs(static_cast<double>(stamp_ns - guess.end.real_ns)));
}

/// Looks among the stretches that the stream has not left behind. After a step backwards, two can hold one stamp.
bool StampConverter::choose_stretch(std::int64_t stamp_ns) {
    const std::int64_t earliest_ns = reached_monotonic_ns_ - kStampDisorder;
    const Stretch* newest = nullptr;
    const Stretch* oldest = nullptr;
    std::int64_t last_ns = INT64_MAX;
    for (auto stretch = stretches_.rbegin(); stretch != stretches_.rend(); ++stretch) {
        if (stretch->end.monotonic_ns < earliest_ns || stretch->era < reached_era_) {
            break;
        }
        if (stamp_ns < stretch->start.real_ns) {
            last_ns = std::min(last_ns, stretch->start.real_ns - 1);
        } else if (stamp_ns <= stretch->end.real_ns && stretch->monotonic_at(stamp_ns) >= earliest_ns) {
            newest = newest != nullptr ? newest : &*stretch;
            oldest = oldest != nullptr && oldest->era == stretch->era ? oldest : &*stretch;
            last_ns = std::min(last_ns, stretch->end.real_ns);
        }
    }
    if (newest == nullptr) {
        return false;
    }
    // A busy stream has most likely gone on where it was; after a pause, the stamp is most likely fresh.
    const bool continues = oldest->monotonic_at(stamp_ns) - reached_monotonic_ns_ < 10 * kShortestStretch;
    const auto doubt_ns = static_cast<double>(std::abs(newest->raw_at(stamp_ns) - oldest->raw_at(stamp_ns)));
    map_by(continues ? *oldest : *newest, stamp_ns, last_ns, doubt_ns * (1 + 2 * kStaleErrorRate));
    reached_era_ = oldest->era;
    reached_monotonic_ns_ = oldest->monotonic_at(stamp_ns);
    return true;
}

void StampConverter::map_by(const Stretch& stretch, std::int64_t first_ns, std::int64_t last_ns, double doubt_ns) {
    const ClockModel& model = stretch.model;
    const bc635_time first = model.at(stretch.raw_at(first_ns));
    const bc635_time last = model.at(stretch.raw_at(last_ns));
    const bool uniform = first.step_count == last.step_count && first.status == last.status && first.leap == last.leap;
    map_ = {first_ns, uniform ? last_ns : first_ns, stretch.raw_rate() * (1 + model.gain) - 1, first};
    if (model.source == BC635_SOURCE_HOST) {
        // The stamps are that very clock's, and the model may not know of its latest step yet.
        map_.time.step_count = static_cast<std::uint32_t>(stretch.era);
        map_.gain = 0;
        map_.time.unix_ns = first_ns;
        map_.time.error_ns = 0;
        return;
    }
    map_.time.error_ns = std::max(first.error_ns, last.error_ns);
    map_.time.utc_error_ns = std::max(first.utc_error_ns, last.utc_error_ns);
    add_error(map_.time, stretch.error_ns + doubt_ns + 2);
}

}  // namespace bc635
