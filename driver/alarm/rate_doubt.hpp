#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>

#include "driver/alarm/schedule.hpp"
#include "driver/alarm/spacing.hpp"
#include "driver/card/reading.hpp"

namespace bc635 {

/// Lasts from a RateGuard's proof that the heartbeat has left its times until it has kept them for a while, and tells
/// a wrong rate from a pause. No sample is taken meanwhile. For the sampler thread.
class RateDoubt {
public:
    struct WrongRate {
        std::optional<std::int64_t> period_ns;  ///< Nothing if it could not be told from the right one.
        std::int64_t early_ns = 0;              ///< How early a pulse came, if one did.
    };

    explicit RateDoubt(std::int64_t period_ns) noexcept : period_ns_(period_ns) {}

    /// Call it for each proof, the first too.
    void renew(std::int64_t raw_ns) noexcept {
        // A card may load its dividers only at its next second.
        until_raw_ns_ = raw_ns + std::max(kSecond, 3 * period_ns_);
        off_times_ = off_times_ || meter_.count() > 0;
    }
    void note_early_pulse(std::int64_t early_ns) noexcept {
        off_times_ = true;
        early_ns_ = early_ns;
    }
    void note_step() noexcept { meter_ = {}; }

    /// Each time that it has enough pulses, it gives its `finding` and begins afresh.
    std::optional<WrongRate> add_pulse(const Reading& seen, const std::optional<Schedule::Served>& served,
                                       bool is_prompt, bool card_was_sound) noexcept {
        // The pulse that was missing has come after all. After a pause, the first is a whole period late or more.
        const bool belated =
            last_pulse_raw_ns_ == 0 && card_was_sound && served && served->latency_ns < period_ns_ * 3 / 4;
        off_times_ = off_times_ || belated;
        prompt_in_a_row_ = is_prompt ? prompt_in_a_row_ + 1 : 0;
        last_pulse_raw_ns_ = seen.raw_before_ns;
        meter_.add(seen.unix_ns);
        if (!meter_.has_enough()) {
            return std::nullopt;
        }
        const std::optional<WrongRate> found = finding();
        meter_ = {};
        off_times_ = false;
        return found;
    }

    /// Nothing if the heartbeat may only have paused.
    std::optional<WrongRate> finding() const noexcept {
        return off_times_ ? std::optional(WrongRate{meter_.spacing_other_than(period_ns_), early_ns_}) : std::nullopt;
    }
    /// As of the last pulse. Two prompt ones end a pause.
    bool is_over(bool may_be_pause) const noexcept {
        return !off_times_ && ((may_be_pause && prompt_in_a_row_ >= 2) || last_pulse_raw_ns_ >= until_raw_ns_);
    }
    std::int64_t last_pulse_raw_ns() const noexcept { return last_pulse_raw_ns_; }

private:
    std::int64_t period_ns_;
    std::int64_t until_raw_ns_ = 0;
    std::int64_t last_pulse_raw_ns_ = 0;
    SpacingMeter meter_;
    bool off_times_ = false;  ///< Since the meter began, it has proved to do more than pause.
    std::int64_t early_ns_ = 0;
    int prompt_in_a_row_ = 0;
};

}  // namespace bc635
