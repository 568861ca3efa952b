#include "driver/alarm/rate_guard.hpp"

#include <algorithm>
#include <span>
#include <utility>

namespace bc635 {
namespace {

constexpr std::int64_t kPulseJitter = 2 * kMicrosecond;
constexpr std::int64_t kPromptLatency = 20 * kMicrosecond;
/// A raised bar sinks back over about this many prompt samples.
constexpr std::int64_t kBarMemory = 1024;

}  // namespace

RateGuard::RateGuard(const Alarm& alarm, HostClock& clock) noexcept
    : clock_(clock),
      heartbeat_(alarm.plan().kind == AlarmKind::kHeartbeat),
      period_ns_(alarm.plan().period_ns),
      slack_ns_(alarm.due().uncertainty_ns + kPulseJitter),
      lowest_bar_ns_(std::min(slack_ns_ + kPromptLatency, period_ns_)),
      bar_ns_(lowest_bar_ns_) {}

/// An alarm that was counted as passed over may have set the status only after the acknowledgement.
bool RateGuard::is_untimely(const std::optional<Schedule::Served>& served) noexcept {
    const bool excused = excuses_ > 0;
    excuses_ = served && served->passed > 0 ? kEchoes : std::max(excuses_ - 1, 0);
    return !excused && (!served || served->latency_ns < -lowest_bar_ns_);
}

void RateGuard::pass(const Schedule::Served& served, Moment seen, Recorder& recorder) noexcept {
    const bool prompt = !heartbeat_ || is_prompt(served.latency_ns);
    if (prompt && held_count_ == 0) {
        recorder.sample(0, served.latency_ns, served.passed, seen);
        bar_ns_ -= (bar_ns_ - lowest_bar_ns_) / kBarMemory;
        return;
    }
    held_[held_count_++] = {&recorder, 0, served.latency_ns, served.passed, seen};
    recorder.note_held(served.latency_ns, served.passed, seen);
    held_alarms_ += 1 + served.passed;
    if (prompt || ++held_samples_ == kMostHeldSamples) {
        release();
    }
}

void RateGuard::pass_batch(std::int64_t latency_ns, std::uint64_t alarms, Moment seen, Recorder& recorder) noexcept {
    if (held_count_ == 0) {
        recorder.sample(1, latency_ns, alarms - 1, seen);
    } else {
        held_[held_count_++] = {&recorder, 1, latency_ns, alarms - 1, seen, alarms - std::min(alarms, held_alarms_)};
    }
}

void RateGuard::release() noexcept {
    if (wants_proof()) {
        bar_ns_ = std::min(2 * bar_ns_, period_ns_);
    }
    for (const Held& held : std::span(held_).first(held_count_)) {
        held.recorder->sample(held.stage, held.latency_ns, held.passed, held.seen, {}, clock_.raw_ns() - held.seen.ns);
    }
    forget_held();
}

std::uint64_t RateGuard::drop() noexcept {
    for (const Held& held : std::span(held_).first(held_count_)) {
        if (held.recorded_alarms > 0) {
            held.recorder->sample(held.stage, held.latency_ns, held.recorded_alarms - 1, held.seen, {},
                                  clock_.raw_ns() - held.seen.ns);
        }
    }
    return forget_held();
}

std::uint64_t RateGuard::forget_held() noexcept {
    held_count_ = 0;
    held_samples_ = 0;
    return std::exchange(held_alarms_, 0);
}

std::optional<std::int64_t> RateGuard::proof_time_ns(Schedule schedule) const noexcept {
    schedule.skip_through(cleared_ns_ + slack_ns_);
    return heartbeat_ ? std::optional(schedule.next_due_ns() + slack_ns_) : std::nullopt;
}

}  // namespace bc635
