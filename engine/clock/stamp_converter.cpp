#include "engine/clock/stamp_converter.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// A short stretch is lengthened by the next refresh, so that these cover 80 s at least.
constexpr std::size_t kMostStretches = 4096;
/// Packets from different CPUs may be out of order by this much.
constexpr std::int64_t kStampDisorder = 10 * kMillisecond;
constexpr std::int64_t kLargestStampLead = kMillisecond;

}  // namespace

StampConverter::StampConverter(ClockFeed& feed, ReadMoment read_moment) : feed_(feed), read_moment_(read_moment) {
    const ClockModel model = feed_.model();
    const HostMoment now = read_moment_();
    stretches_.push_back({.start = now, .end = now, .era = model.step_count, .model = model});
}

void StampConverter::refresh() {
    map_ = {};
    const ClockModel model = feed_.model();
    const ClockStretch last = stretches_.back();
    ClockStretch::Next next = last.next(read_moment_(), model);
    if (next.before_step) {
        stretches_.push_back(*next.before_step);
    } else if (last.is_short() && model.step_count == last.model.step_count) {
        next.latest.start = last.start;
        stretches_.pop_back();
    }
    const SourceJump& jump = next.latest.jump;
    if (jump.until_raw_ns != last.jump.until_raw_ns) {
        for (ClockStretch& earlier : stretches_) {
            earlier.learn_of(jump);
        }
    }
    stretches_.push_back(next.latest);
    while (stretches_.size() > kMostStretches) {
        stretches_.pop_front();
    }
}

bc635_time StampConverter::time_of(std::int64_t stamp_ns) {
    const StampMap& map = map_for(stamp_ns);
    bc635_time time = map.time;
    time.unix_ns = map.convert(stamp_ns);
    keep_order(latest_, stamp_ns, time);
    return time;
}

StampConverter::Placed StampConverter::place(std::int64_t stamp_ns, std::int64_t monotonic_ns, double error_ns) {
    if (monotonic_ns > stretches_.back().end.monotonic_ns) {
        refresh();
    }
    std::optional<Placed> placed;
    // Both sides of a step of the host's clock hold the moment.
    for (auto stretch = stretches_.rbegin(); stretch != stretches_.rend(); ++stretch) {
        if (placed && stretch->end.monotonic_ns <= monotonic_ns) {
            break;
        }
        if (stretch->start.monotonic_ns <= monotonic_ns || stretch + 1 == stretches_.rend()) {
            const std::int64_t real_ns = stretch->start.real_ns + (monotonic_ns - stretch->start.monotonic_ns);
            bc635_time time = stretch->at(real_ns);
            if (time.source == BC635_SOURCE_HOST) {
                time.step_count = static_cast<std::uint32_t>(stretch->era);
            }
            add_error(time, error_ns + static_cast<double>(stretch->start.error_ns));
            placed = placed.value_or(Placed{time, real_ns});
            cover_both(placed->time, time);
        }
    }
    keep_order(latest_placed_, stamp_ns, placed->time);
    return *placed;
}

[[gnu::always_inline]] inline void StampConverter::keep_order(Converted& latest, std::int64_t stamp_ns,
                                                              bc635_time& time) noexcept {
    const std::int64_t since_ns = stamp_ns - latest.stamp_ns;
    const std::int64_t lead_ns = latest.unix_ns + (since_ns - since_ns / 8) - time.unix_ns;
    // A lead beyond the bounds comes from a step of either clock.
    if (lead_ns > 0 && since_ns >= 0 && time.step_count == latest.step_count && lead_ns <= kLargestStampLead &&
        static_cast<std::uint64_t>(lead_ns) <= add_bounds(time.error_ns, latest.error_ns)) {
        time.unix_ns += lead_ns;
        add_error(time, static_cast<double>(lead_ns));
    }
    if (since_ns >= 0 || since_ns < -kStampDisorder) {
        latest = {stamp_ns, time.unix_ns, time.error_ns, time.step_count};
    }
}

[[gnu::noinline]] void StampConverter::find_map(std::int64_t stamp_ns) {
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
    ClockStretch guess = stretches_.back();
    guess.start = guess.end;
    map_by(guess, stamp_ns, stamp_ns, 0);
    mark_stale(map_.time, std::abs(static_cast<double>(stamp_ns - guess.end.real_ns)));
}

/// Looks among the stretches that the stream has not left behind. After a step backwards, two can hold one stamp.
bool StampConverter::choose_stretch(std::int64_t stamp_ns) {
    const std::int64_t earliest_ns = reached_monotonic_ns_ - kStampDisorder;
    const ClockStretch* newest = nullptr;
    const ClockStretch* oldest = nullptr;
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
    const bool continues = oldest->monotonic_at(stamp_ns) - reached_monotonic_ns_ < 10 * ClockStretch::kShortestNs;
    const auto doubt_ns = static_cast<double>(std::abs(newest->raw_at(stamp_ns) - oldest->raw_at(stamp_ns)));
    map_by(continues ? *oldest : *newest, stamp_ns, last_ns, doubt_ns * (1 + 2 * kStaleErrorRate));
    reached_era_ = oldest->era;
    reached_monotonic_ns_ = oldest->monotonic_at(stamp_ns);
    return true;
}

void StampConverter::map_by(const ClockStretch& stretch, std::int64_t first_ns, std::int64_t last_ns, double doubt_ns) {
    const bc635_time first = stretch.at(first_ns);
    const bc635_time last = stretch.at(last_ns);
    const bool uniform = first.step_count == last.step_count && first.status == last.status && first.leap == last.leap;
    map_ = {first_ns, uniform ? last_ns : first_ns, stretch.raw_rate() * (1 + stretch.model.gain) - 1, first};
    if (first.source == BC635_SOURCE_HOST) {
        // The stamps are that very clock's, and the model may not know of its latest step yet.
        map_.time.step_count = static_cast<std::uint32_t>(stretch.era);
        map_.gain = 0;
        return;
    }
    map_.time.error_ns = std::max(first.error_ns, last.error_ns);
    map_.time.utc_error_ns = std::max(first.utc_error_ns, last.utc_error_ns);
    const bool spans_jump =
        stretch.raw_at(first_ns) <= stretch.jump.from_raw_ns && stretch.raw_at(last_ns) >= stretch.jump.until_raw_ns;
    add_error(map_.time, doubt_ns + (spans_jump ? stretch.jump.reach_ns : 0));
}

}  // namespace bc635
