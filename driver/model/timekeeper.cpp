#include "driver/model/timekeeper.hpp"

#include <algorithm>
#include <cmath>

namespace bc635::model {
namespace {

constexpr std::uint8_t kFlywheeling = 1;
constexpr std::int64_t kTimeSettingCutoffNs = 800'000'000;

// Whole numbers keep time_at and reference_at exact inverses, so an alarm is never predicted a nanosecond off.
using Wide = __int128;

constexpr double kMaxDriftPpm = 100'000;
constexpr std::int64_t kMaxSteppedNs = kDayNs * 365 * 140;

TimeWords to_time_words(std::int64_t shown_ns, std::uint8_t status, bool binary) {
    const auto fraction = static_cast<std::uint32_t>(floor_mod(shown_ns, kSecondNs));
    const std::uint32_t minor_word = fraction / 1000 | (fraction / 100 % 10) << 20 | (status & 7U) << 24;
    if (binary) {
        return {minor_word, static_cast<std::uint32_t>(floor_div(shown_ns, kSecondNs))};
    }
    const auto day = static_cast<std::uint32_t>(day_of_year(shown_ns));
    const auto second = static_cast<std::uint32_t>(floor_mod(shown_ns, kDayNs) / kSecondNs);
    return {minor_word | (day >> 8) << 28, day << 24 | (second / 3600) << 16 | (second / 60 % 60) << 8 | second % 60};
}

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

Timekeeper::Timekeeper(std::int64_t reference_ns, Settings& settings, const Behaviour& behaviour)
    : settings_(settings), behaviour_(behaviour), clock_(reference_ns), reference_ns_(reference_ns) {
    apply_drift();
}

std::int64_t Timekeeper::shift_ns() const {
    std::int64_t shift = settings_.daylight_saving ? kHourNs : 0;
    if (settings_.apply_local_offset) {
        const ZoneOffset& zone = settings_.local_offset;
        shift += zone.hours * kHourNs;
        if (zone.half_hour) {
            shift += (zone.hours < 0 && behaviour_.half_hour_follows_sign ? -30 : 30) * kMinuteNs;
        }
    }
    if (settings_.gps_time_scale) {
        shift += behaviour_.gps_leap_seconds * kSecondNs;
    }
    if (settings_.mode == kModeGps && behaviour_.week_rollover_fault) {
        shift -= 1024 * kWeekNs;
    }
    return shift;
}

std::uint8_t Timekeeper::status_at(std::int64_t time_ns) const {
    const bool relocking = relocked_reference_ns_ && time_ns < clock_.time_at(*relocked_reference_ns_);
    const bool free_running = settings_.mode == kModeFreeRunning && behaviour_.free_run_flywheels;
    return behaviour_.status | (relocking || free_running ? kFlywheeling : 0);
}

TimeWords Timekeeper::words_at(std::int64_t time_ns) const {
    return to_time_words(time_ns + shift_ns(), status_at(time_ns), settings_.binary_format);
}

std::optional<Recurrence> Timekeeper::heartbeat(Edge edge) const {
    if (dividers_.n1 * dividers_.n2 == 0 || settings_.dds_selected || !settings_.periodic_enabled) {
        return std::nullopt;
    }
    const std::int64_t extra = behaviour_.dividers_add_one ? 1 : 0;
    const std::int64_t low_ns =
        std::llround(static_cast<double>((dividers_.n1 + extra) * kMicrosecondNs) / behaviour_.heartbeat_rate_factor);
    const std::int64_t period_ns = low_ns * (dividers_.n2 + extra);
    // A rate that is not whole hertz can be aligned only once; it then walks away from the second.
    const bool on_the_second = dividers_.synchronised && kSecondNs % period_ns == 0;
    const Recurrence rising{period_ns, on_the_second ? 0 : heartbeat_origin_ns_ + clock_.stepped_ns()};
    return edge == Edge::kRising ? rising : rising.later_by(-low_ns);
}

void Timekeeper::restart_heartbeat() {
    const std::int64_t origin_ns = settings_.heartbeat_synchronised ? start_of_second(now_ns()) + kSecondNs : now_ns();
    heartbeat_origin_ns_ = origin_ns - clock_.stepped_ns();
    dividers_ = {settings_.heartbeat_synchronised, settings_.heartbeat_n1, settings_.heartbeat_n2};
    dividers_due_ns_.reset();
}

void Timekeeper::load_dividers() {
    if (behaviour_.dividers_load_at_second) {
        dividers_due_ns_ = start_of_second(now_ns()) + kSecondNs;
    } else {
        restart_heartbeat();
    }
}

std::optional<std::int64_t> Timekeeper::leap_due_ns() const {
    const std::int64_t midnight_ns =
        settings_.leap_time * kSecondNs + (behaviour_.leap_names_last_second ? kSecondNs : 0);
    const std::int64_t due_ns = settings_.leap_flag > 0 ? midnight_ns : midnight_ns - kSecondNs;
    if (settings_.leap_flag == 0 || due_ns <= now_ns()) {
        return std::nullopt;
    }
    return due_ns;
}

std::optional<std::int64_t> Timekeeper::next_step_reference_ns() const {
    std::optional<std::int64_t> due_ns = earlier(leap_due_ns(), dividers_due_ns_);
    if (time_setting_) {
        due_ns = earlier(due_ns, time_setting_->due_ns);
    }
    return due_ns ? std::optional(clock_.reference_at(*due_ns)) : std::nullopt;
}

void Timekeeper::take_step() {
    const std::optional<std::int64_t> leap_ns = leap_due_ns();
    // Nothing else can fall due before the next second.
    if (dividers_due_ns_) {
        const std::int64_t due_ns = *dividers_due_ns_;
        restart_heartbeat();
        heartbeat_origin_ns_ = due_ns - clock_.stepped_ns();
    } else if (time_setting_ && (!leap_ns || time_setting_->due_ns <= *leap_ns)) {
        clock_.step(time_setting_->value_ns - time_setting_->due_ns);
        time_setting_.reset();
    } else if (leap_ns) {
        // An inserted second shows as 23:59:59 twice.
        jump(settings_.leap_flag > 0 ? -kSecondNs : kSecondNs);
        settings_.leap_flag = 0;
    }
}

void Timekeeper::move_to(std::int64_t reference_ns) {
    if (reference_ns >= reference_ns_) {
        reference_ns_ = reference_ns;
        return;
    }
    const std::int64_t before_ns = now_ns();
    if (relocked_reference_ns_) {
        *relocked_reference_ns_ += reference_ns - reference_ns_;
    }
    reference_ns_ = reference_ns;
    carry_pending(before_ns);
}

void Timekeeper::jump(std::int64_t step_ns) {
    const std::int64_t before_ns = now_ns();
    clock_.step(step_ns);
    carry_pending(before_ns);
}

// A pending setting waits for a number of second marks, whatever those come to be called.
void Timekeeper::carry_pending(std::int64_t before_ns) {
    const std::int64_t moved_ns = start_of_second(now_ns()) - start_of_second(before_ns);
    if (time_setting_) {
        time_setting_->due_ns += moved_ns;
    }
    if (dividers_due_ns_) {
        *dividers_due_ns_ += moved_ns;
    }
}

void Timekeeper::set_second(std::int64_t second_ns) {
    const std::int64_t now = now_ns();
    const bool reference_has_time = settings_.mode == kModeTimeCode || settings_.mode == kModeGps;
    if (reference_has_time && (status_at(now) & kFlywheeling) == 0) {
        return;  // the reference overwrites it at once
    }
    // A setting that comes too late is taken for the following second, which leaves the card one behind.
    const bool late = floor_mod(now, kSecondNs) >= kTimeSettingCutoffNs;
    time_setting_ = TimeSetting{start_of_second(now) + (late ? 2 : 1) * kSecondNs, second_ns + kSecondNs};
}

void Timekeeper::set_year(int year) {
    jump(start_of_year(year) - start_of_year(shown_year()));
}

void Timekeeper::restart() {
    time_setting_.reset();
    lose_lock();
    restart_heartbeat();
}

}  // namespace bc635::model
