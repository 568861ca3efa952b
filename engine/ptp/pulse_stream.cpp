#include "engine/ptp/pulse_stream.hpp"

#include <algorithm>
#include <cmath>

namespace bc635 {
namespace {

/// How long after its second a pulse is looked for.
constexpr std::int64_t kPulsePatience = 250 * kMillisecond;
/// The kernel rounds a wait down to its ticks, and does not wait for less than one.
constexpr std::int64_t kShortestPulseWait = 20 * kMillisecond;
/// A smaller jump passes for a change of rate. It spoils a sample only between the pulse and the reading.
constexpr std::int64_t kLeastPtpStep = 20 * kMicrosecond;
constexpr double kPlainPtpGain = 500e-6;
constexpr double kFastestPtpSlew = 0.11;
/// Readings that are any closer say little of a rate.
constexpr std::int64_t kShortestRateBase = 100 * kMillisecond;
/// The kernel may end a wait for a pulse up to an eighth late, and one lasts about two seconds at most.
constexpr std::int64_t kTimerWheelSlack = 300 * kMillisecond;

std::int64_t raw_middle(const PtpReading& reading) noexcept {
    return reading.raw_before_ns + (reading.raw_after_ns - reading.raw_before_ns) / 2;
}

std::int64_t real_middle(const PtpReading& reading) noexcept {
    return reading.real_before_ns + reading.error_ns();
}

std::int64_t second_after(std::int64_t clock_ns) noexcept {
    return (floor_div(clock_ns, kSecond) + 1) * kSecond;
}

std::int64_t scaled_by(double factor, std::int64_t ns) noexcept {
    return std::llround(factor * static_cast<double>(ns));
}

}  // namespace

std::int64_t PulseStream::clock_at_real(std::int64_t real_ns) const noexcept {
    return last_.clock_ns + scaled_by(real_rate_, real_ns - real_middle(last_));
}

std::int64_t PulseStream::clock_at_raw(std::int64_t raw_ns) const noexcept {
    return last_.clock_ns + scaled_by(1 + gain_, raw_ns - raw_middle(last_));
}

std::int64_t PulseStream::raw_at_clock(std::int64_t clock_ns) const noexcept {
    return raw_middle(last_) + scaled_by(1 / (1 + gain_), clock_ns - last_.clock_ns);
}

std::int64_t PulseStream::deadline_raw_ns() const noexcept {
    return raw_at_clock(due_ns_ + (overdue_ ? kSecond : 0) + kPulsePatience);
}

/// In this order, a pulse that comes meanwhile is spurious. In the other, it would be waited for in vain.
void PulseStream::start(Recorder& recorder) noexcept {
    sequence_ = port_.fetch(0).latest.value_or(Pulse{}).sequence;
    const std::optional<PtpReading> reading = port_.read_clock();
    last_ = reading.value_or(last_);
    last_host_ = port_.host_now();
    due_ns_ = second_after(reading ? reading->clock_ns : clock_at_raw(last_host_.raw_ns));
    enter(reading ? PulseState::kMeasuring : PulseState::kGone, recorder);
    expect_next(recorder);
}

void PulseStream::serve_next(Recorder& recorder) noexcept {
    const auto is_new = [this](const FetchedPulse& one) { return one.latest && one.latest->sequence != sequence_; };
    FetchedPulse fetched = port_.fetch(0);
    bool slept_through = false;
    if (!is_new(fetched)) {
        const std::int64_t looked_real_ns = fetched.seen_real_ns;
        const std::int64_t wait_ns = std::max(deadline_raw_ns() - port_.host_now().raw_ns, kShortestPulseWait);
        fetched = port_.fetch(wait_ns);
        if (fetched.end == FetchedPulse::End::kSignal && !is_new(fetched)) {
            return;
        }
        // A pulse between the look and the wait wakes nobody, and the time until the wait ends is no latency.
        slept_through = fetched.end == FetchedPulse::End::kTimeout && is_new(fetched) &&
                        fetched.latest->real_ns < looked_real_ns + wait_ns / 2;
    }
    const std::uint32_t pulses = is_new(fetched) ? fetched.latest->sequence - sequence_ : 0;
    sequence_ += pulses;
    if (accept(pulses > 0, recorder)) {
        if (pulses > 0) {
            serve_pulse(fetched, pulses, slept_through, recorder);
        } else {
            note_silence(clock_at_real(fetched.seen_real_ns), recorder);
        }
    }
    expect_next(recorder);
}

/// A pulse that the clock fails to give is no stall. The thread is then late only if it outstays its wait.
void PulseStream::expect_next(Recorder& recorder) noexcept {
    const bool is_missing = overdue_ || state_ != PulseState::kMeasuring;
    recorder.expect({CLOCK_MONOTONIC_RAW, is_missing ? deadline_raw_ns() + kTimerWheelSlack : raw_at_clock(due_ns_)});
}

/// Reads the clock. Returns whether both clocks have run on unbroken; if not, the seconds so far are accounted for.
bool PulseStream::accept(bool pulsed, Recorder& recorder) noexcept {
    const std::optional<PtpReading> reading = port_.read_clock();
    const HostMoment host = port_.host_now();
    if (!reading) {
        enter(PulseState::kGone, recorder);
        give_up_through(clock_at_raw(host.raw_ns), recorder);
        return false;
    }
    const std::int64_t host_step_ns =
        (host.real_ns - host.monotonic_ns) - (last_host_.real_ns - last_host_.monotonic_ns);
    const bool host_stepped = std::abs(host_step_ns) > host.error_ns + last_host_.error_ns + kMicrosecond;
    const std::optional<std::int64_t> step_ns = find_step(*reading);
    if (const std::int64_t real_ns = real_middle(*reading) - real_middle(last_); real_ns >= kShortestRateBase) {
        const double rate = static_cast<double>(reading->clock_ns - last_.clock_ns) / static_cast<double>(real_ns);
        real_rate_ = step_ns || host_stepped || std::abs(rate - 1) > 2 * kFastestPtpSlew ? 1 : rate;
    }
    last_ = *reading;
    last_host_ = host;
    if (!step_ns && !host_stepped && state_ != PulseState::kGone) {
        return true;
    }
    if (step_ns) {
        recorder.event("card_step", step_ns);
    }
    health_.steps += step_ns || host_stepped ? 1 : 0;
    // Count by the time as it would have been. A pulse may have come on either side of a step.
    const std::int64_t unstepped_ns = last_.clock_ns - step_ns.value_or(0);
    give_up_through(pulsed && step_ns ? std::max(unstepped_ns, due_ns_) : unstepped_ns, recorder);
    due_ns_ = second_after(last_.clock_ns);
    if (state_ == PulseState::kGone) {
        enter(PulseState::kSilent, recorder);  // It is measuring again only when a pulse has come.
    }
    return false;
}

/// ptp4l can slew by several percent. That looks like a step at first, and shows by going on.
std::optional<std::int64_t> PulseStream::find_step(const PtpReading& reading) noexcept {
    const std::int64_t apart_ns = raw_middle(reading) - raw_middle(last_);
    const std::int64_t gained_ns = reading.clock_ns - last_.clock_ns - apart_ns;
    const std::int64_t doubt_ns = kLeastPtpStep + scaled_by(kPlainPtpGain, apart_ns) +
                                  (reading.raw_after_ns - reading.raw_before_ns) +
                                  (last_.raw_after_ns - last_.raw_before_ns);
    const bool unbroken =
        std::abs(gained_ns) <= doubt_ns ||
        (std::abs(seen_gain_) <= kFastestPtpSlew && std::abs(gained_ns - scaled_by(seen_gain_, apart_ns)) <= doubt_ns);
    if (apart_ns >= kShortestRateBase) {
        seen_gain_ = static_cast<double>(gained_ns) / static_cast<double>(apart_ns);
        gain_ = unbroken ? std::clamp(seen_gain_, -kFastestPtpSlew, kFastestPtpSlew) : 0;
    }
    return unbroken ? std::nullopt : std::optional(gained_ns);
}

void PulseStream::serve_pulse(const FetchedPulse& fetched, std::uint32_t pulses, bool slept_through,
                              Recorder& recorder) noexcept {
    const std::int64_t handled_ns = clock_at_real(fetched.latest->real_ns);
    const std::int64_t seen_ns = clock_at_real(fetched.seen_real_ns);
    // The reading's error can put a prompt pulse just before its second.
    const std::int64_t latest_ns = handled_ns + last_.error_ns() + kLeastPtpStep;
    if (latest_ns < due_ns_) {
        recorder.spurious();
        note_silence(seen_ns, recorder);  // Or a stream of them would hide that the real ones have stopped.
        return;
    }
    // One that ends a silence may be a later second's, or may have waited the silence out.
    if (slept_through || state_ != PulseState::kMeasuring || (overdue_ && latest_ns >= due_ns_ + kSecond)) {
        health_.lost += !slept_through && state_ == PulseState::kMeasuring ? 1 : 0;
        give_up_through(latest_ns, recorder, slept_through ? Loss::kUnarmed : Loss::kFault);
        enter(PulseState::kMeasuring, recorder);
        return;
    }
    health_.uncertainty_ns = std::max(health_.uncertainty_ns.load(), last_.error_ns());
    const Moment seen{CLOCK_MONOTONIC_RAW, raw_at_clock(seen_ns)};
    std::int64_t passed = std::max<std::int64_t>(handled_ns - due_ns_, 0) / kSecond;
    if (pulses > 1 && seen_ns - due_ns_ >= kSecond) {
        // The handler went on while this thread was held up, and its earlier stamps are gone.
        passed = (seen_ns - due_ns_) / kSecond;
        recorder.stall(seen_ns - due_ns_, seen);
    } else {
        note_lateness(handled_ns - due_ns_);
        recorder.sample(0, handled_ns - due_ns_, passed, {CLOCK_MONOTONIC_RAW, raw_at_clock(handled_ns)});
        recorder.sample(1, seen_ns - due_ns_, passed, seen);
    }
    due_ns_ += (passed + 1) * kSecond;
    overdue_ = false;
}

void PulseStream::note_lateness(std::int64_t late_ns) noexcept {
    const bool is_late = late_ns > kPromptPulse + last_.error_ns();
    const bool in_run = is_late && was_late_;
    was_late_ = is_late;
    health_.late_runs += !health_.in_late_run.exchange(in_run) && in_run ? 1 : 0;
}

/// No pulse had come by this time. One may be late by almost a second, so it takes the next one's absence too.
void PulseStream::note_silence(std::int64_t clock_ns, Recorder& recorder) noexcept {
    const std::int64_t missed_through_ns = clock_ns - kPulsePatience / 2;
    if (state_ != PulseState::kMeasuring || (overdue_ && missed_through_ns >= due_ns_ + kSecond)) {
        enter(PulseState::kSilent, recorder);
        give_up_through(missed_through_ns, recorder);
    } else {
        overdue_ = missed_through_ns >= due_ns_;
    }
}

void PulseStream::give_up_through(std::int64_t clock_ns, Recorder& recorder, Loss why) noexcept {
    if (clock_ns >= due_ns_) {
        recorder.lose(why, (clock_ns - due_ns_) / kSecond + 1);
        due_ns_ = second_after(clock_ns);
    }
    overdue_ = false;
}

/// The events are those of a card, so that incidents and reports need know no others.
void PulseStream::enter(PulseState state, Recorder& recorder) noexcept {
    if (state == state_) {
        return;
    }
    health_.faults += state_ == PulseState::kMeasuring ? 1 : 0;
    health_.resumptions += state == PulseState::kMeasuring ? 1 : 0;
    recorder.event(state == PulseState::kMeasuring ? "card_resumed"
                   : state == PulseState::kGone    ? "card_gone"
                   : state_ == PulseState::kGone   ? "card_back"
                                                   : "card_silent");
    health_.state = state_ = state;
}

}  // namespace bc635
