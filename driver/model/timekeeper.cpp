#include "driver/model/timekeeper.hpp"

namespace bc635::model {
namespace {

constexpr std::uint8_t kFlywheeling = 1;
constexpr std::int64_t kTimeSettingCutoffNs = 800'000'000;

}  // namespace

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
    const std::int64_t low_ns = settings_.heartbeat_n1 * kMicrosecondNs;
    const std::int64_t period_ns = low_ns * settings_.heartbeat_n2;
    if (period_ns == 0 || settings_.dds_selected || !settings_.periodic_enabled) {
        return std::nullopt;
    }
    // A rate that is not whole hertz can be aligned only once; it then walks away from the second.
    const bool on_the_second = settings_.heartbeat_synchronised && kSecondNs % period_ns == 0;
    const Recurrence rising{period_ns, on_the_second ? 0 : heartbeat_origin_ns_ + clock_.stepped_ns()};
    return edge == Edge::kRising ? rising : rising.later_by(-low_ns);
}

void Timekeeper::restart_heartbeat() {
    const std::int64_t origin_ns = settings_.heartbeat_synchronised ? start_of_second(now_ns()) + kSecondNs : now_ns();
    heartbeat_origin_ns_ = origin_ns - clock_.stepped_ns();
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
    std::optional<std::int64_t> due_ns = leap_due_ns();
    if (time_setting_) {
        due_ns = earlier(due_ns, time_setting_->due_ns);
    }
    return due_ns ? std::optional(clock_.reference_at(*due_ns)) : std::nullopt;
}

void Timekeeper::take_step() {
    const std::optional<std::int64_t> leap_ns = leap_due_ns();
    if (time_setting_ && (!leap_ns || time_setting_->due_ns <= *leap_ns)) {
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
    carry_time_setting(before_ns);
}

void Timekeeper::jump(std::int64_t step_ns) {
    const std::int64_t before_ns = now_ns();
    clock_.step(step_ns);
    carry_time_setting(before_ns);
}

// A pending setting waits for a number of second marks, whatever those come to be called.
void Timekeeper::carry_time_setting(std::int64_t before_ns) {
    if (time_setting_) {
        time_setting_->due_ns += start_of_second(now_ns()) - start_of_second(before_ns);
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
