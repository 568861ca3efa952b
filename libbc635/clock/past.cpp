#include "libbc635/clock/past.hpp"

#include <cerrno>

namespace bc635 {

void ClockPast::add(const HostMoment& now, const ClockModel& model) noexcept {
    std::uint64_t count = count_.load();
    ClockStretch::Next next{.latest = {.start = now, .end = now, .model = model}};
    if (count > 0) {
        const ClockStretch last = ring_[(count - 1) % kKept].load();
        const bool is_news = model.step_count != last.model.step_count || model.status != last.model.status ||
                             model.fresh_until_raw_ns < last.model.fresh_until_raw_ns;
        if (!is_news && now.raw_ns - last.end.raw_ns < kLeastSpacingNs) {
            return;
        }
        next = last.next(now, model);
    }
    if (next.before_step) {
        ring_[count++ % kKept].store(*next.before_step);
    }
    ring_[count++ % kKept].store(next.latest);
    // Readers get both sides of a step at once.
    count_ = count;
}

/// Nothing if the writer, which fills up to two places before it counts them, may have been there meanwhile.
std::optional<ClockStretch> ClockPast::stretch(std::uint64_t number) const noexcept {
    const ClockStretch found = ring_[number % kKept].load();
    return count_.load() - number < kKept - 1 ? std::optional(found) : std::nullopt;
}

int ClockPast::convert(std::int64_t stamp_ns, bc635_time& time, ReadMoment read_moment) const noexcept {
    std::uint64_t number = count_.load();
    std::optional<ClockStretch> reached = number > 0 ? stretch(--number) : std::nullopt;
    if (!reached) {
        return -EAGAIN;
    }
    const HostMoment now = read_moment();
    const std::int64_t oldest_ns = now.monotonic_ns - kOldestStampNs;

    // After a step backwards, several may hold the stamp. The latest gives the time.
    std::optional<bc635_time> found;
    SourceJump later_jump;
    const auto consider = [&](ClockStretch one) {
        one.learn_of(later_jump);
        later_jump = one.jump;
        if (one.holds(stamp_ns) && one.monotonic_at(stamp_ns) >= oldest_ns) {
            const bc635_time here = one.at(stamp_ns);
            found = found.value_or(here);
            cover_both(*found, here);
        }
    };
    const ClockStretch::Next since = reached->next(now, reached->model);
    consider(since.latest);
    if (since.before_step) {
        consider(*since.before_step);
    }
    const bool stepped = since.latest.era_began_ns >= oldest_ns;
    while (stepped || !found) {
        consider(*reached);
        if (reached->end.monotonic_ns < oldest_ns || number == 0) {
            break;
        }
        reached = stretch(--number);
        if (!reached) {
            return -EAGAIN;
        }
    }
    if (stamp_ns < reached->start.real_ns && reached->monotonic_at(stamp_ns) >= oldest_ns && number == 0 &&
        (stepped || !found)) {
        // Nobody watched the host's clock before the first stretch.
        bc635_time guess = reached->at(stamp_ns);
        if (!found) {
            mark_stale(guess, 0);
            guess.error_ns = BC635_ERROR_UNKNOWN;
        }
        found = found.value_or(guess);
        cover_both(*found, guess);
    }
    if (!found) {
        return -ERANGE;
    }
    time = *found;
    return 0;
}

}  // namespace bc635
