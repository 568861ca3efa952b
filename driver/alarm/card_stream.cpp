#include "driver/alarm/card_stream.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace bc635 {
namespace {

/// A card is silent when an alarm is this late, and as long again passes without it. The second wait keeps a stall of
/// the whole machine from being blamed on the card.
constexpr std::int64_t kSilence = 250 * kMillisecond;
/// Time for whatever else starts with a run, and may starve the handler, to settle.
constexpr std::int64_t kFirstAlarmPatience = 3 * kSecond;
/// Arming takes five posted writes. A strobe that is due sooner than this is not attempted.
constexpr std::int64_t kArmingTime = 3 * kMicrosecond;
/// With less than this to spare by the host's reckoning, the card is asked whether its strobe was armed in time.
constexpr std::int64_t kArmingDoubt = 20 * kMicrosecond;
/// Bounded, because a slow bus may leave no room between alarms.
constexpr int kStartingTries = 8;

void lose_any(Recorder& recorder, Loss why, std::uint64_t alarms) noexcept {
    if (alarms > 0) {
        recorder.lose(why, alarms);
    }
}

}  // namespace

const char* state_name(CardState state) noexcept {
    constexpr std::array kNames{"measuring", "card_silent", "card_gone", "card_wrong_rate", "card_stuck"};
    return kNames[static_cast<std::size_t>(state)];
}

CardStream::CardStream(Card& card, const Alarm& alarm, CardHealth& health) noexcept
    : card_(card),
      transport_(card.transport()),
      clock_(transport_.clock()),
      health_(health),
      reader_(card),
      schedule_(alarm.plan().period_ns, alarm.plan().phase_ns + alarm.due().offset_ns()),
      guard_(alarm, clock_),
      source_(interrupt_source(alarm.plan().kind)),
      strobe_(alarm.plan().kind == AlarmKind::kStrobe),
      offset_ns_(alarm.due().offset_ns()),
      last_(health.reading.latest()) {}

void CardStream::start(Recorder& recorder) noexcept {
    recorder_ = &recorder;
    transport_.enter_sampler();
    health_.state = state_;
    started_raw_ns_ = clock_.raw_ns();
    card_.enable_interrupt(source_);
    if (const std::optional<Reading> reading = read_between_alarms()) {
        remember(*reading, recorder);
        schedule_.start_after(reading->unix_ns);
    } else {
        schedule_.start_after(last_.card_time_at(clock_.raw_ns()));
        enter(CardState::kGone, recorder);
    }
    note_clearing();
    arm_strobe(recorder);
    expect_next(false, recorder);
}

/// An alarm that comes around the first reading may be on either side of it. If it came before, and were left pending,
/// it could pass for the next one.
std::optional<Reading> CardStream::read_between_alarms() noexcept {
    std::optional<Reading> reading = reader_.read();
    for (int tries = 1; tries < kStartingTries && reading && transport_.pending(source_); ++tries) {
        transport_.discard(source_);
        reading = reader_.read();
    }
    return reading;
}

void CardStream::stop() noexcept {
    if (recorder_ != nullptr) {
        if (doubt_) {
            name_fault(doubt_->finding(), *recorder_);
        }
        settle_accounts(*recorder_);
    }
    health_.waited_out = true;
    if (strobe_) {
        card_.disarm_strobe();
    }
    card_.disable_interrupt(source_);
    transport_.leave_sampler();
}

void CardStream::serve_next(Recorder& recorder) noexcept {
    // A strobe that missed its time will not fire, so there is nothing to wait for; but one may have been recorded.
    const bool unarmed = wants_arming();
    // A stuck status would end a polling wait at once.
    const std::uint32_t awaited = state_ == CardState::kStuck ? 0 : source_;
    transport_.expect(awaited != 0 ? due_raw_ns() : deadline_raw_ns());
    Arrival arrival = transport_.take(awaited, unarmed ? 0 : std::min(deadline_raw_ns(), look_raw_ns()));
    if (arrival.wake == Wake::kSignal && clock_.raw_ns() - due_raw_ns() >= Recorder::kOverdueNs) {
        // This may be the last chance to tell a stall from a silent card.
        arrival = transport_.take(awaited, 0);
    }
    if (arrival.wake == Wake::kSignal) {
        return;
    }
    if (!arrival.records.empty() && awaited != 0) {
        serve_records(arrival, recorder);
    } else {
        if (arrival.wake == Wake::kInterrupt) {
            recorder.spurious();
        }
        // Also after a spurious wake-up, or a stream of them would hide a silent card.
        look_at_card(recorder);
    }
    arm_strobe(recorder);
    expect_next(arrival.records.empty(), recorder);
}

/// An alarm that the card fails to give is no stall. The thread is then late only if it outstays its wait.
void CardStream::expect_next(bool none_came, Recorder& recorder) noexcept {
    const bool card_is_late =
        state_ != CardState::kMeasuring || doubt_ || (none_came && due_raw_ns() < last_.raw_before_ns);
    recorder.expect({CLOCK_MONOTONIC_RAW, card_is_late ? deadline_raw_ns() : due_raw_ns()});
}

std::int64_t CardStream::due_raw_ns() const noexcept {
    return last_.raw_before_ns + (schedule_.next_due_ns() - last_.unix_ns);
}

/// When to look whether the heartbeat has pulsed. A look disturbs, so without a suspicion it is put off to where a
/// prompt alarm forestalls it, but still before the next pulse could stand in for a missing one.
std::int64_t CardStream::look_raw_ns() const noexcept {
    const std::optional<std::int64_t> proof_ns = guard_.proof_time_ns(schedule_);
    const bool suspect = doubt_ || guard_.wants_proof();
    if (!proof_ns || looked_ || state_ == CardState::kGone || (!suspect && state_ != CardState::kMeasuring)) {
        return kUnbounded;
    }
    return last_.raw_after_ns + (*proof_ns - last_.unix_ns) + (suspect ? 0 : schedule_.period_ns() / 2);
}

std::int64_t CardStream::deadline_raw_ns() noexcept {
    const std::int64_t raw_ns = clock_.raw_ns();
    const std::int64_t until_due_ns = schedule_.next_due_ns() - last_.card_time_at(raw_ns);
    return raw_ns + std::clamp<std::int64_t>(until_due_ns, 0, kSecond) + kSilence;
}

void CardStream::serve_records(const Arrival& arrival, Recorder& recorder) noexcept {
    Batch batch;
    for (const AlarmRecord& record : arrival.records) {
        if (state_ != CardState::kStuck && accept(reader_.decode(record.latch), true, recorder)) {
            serve_record(record, arrival.seen_raw_ns, batch, recorder);
        }
    }
    if (batch.alarms > 0 && transport_.info().delivery == Delivery::kKernelRecord) {
        guard_.pass_batch(batch.first_latency_ns, batch.alarms, {CLOCK_MONOTONIC_RAW, arrival.seen_raw_ns}, recorder);
    }
    note_clearing();
}

void CardStream::serve_record(const AlarmRecord& record, std::int64_t seen_raw_ns, Batch& batch,
                              Recorder& recorder) noexcept {
    health_.alarmed.store(true, std::memory_order_relaxed);
    armed_ = false;
    overdue_ = false;
    if (state_ == CardState::kSilent && !doubt_) {
        // This one may have waited out the fault, which is not latency.
        enter(CardState::kMeasuring, recorder);
        lose_any(recorder, Loss::kFault, schedule_.skip_through(last_.unix_ns));
        guard_.excuse_echoes();
        return;
    }
    if (record.follows_overrun) {
        lose_any(recorder, Loss::kOverrun, schedule_.skip_through(last_.unix_ns - schedule_.period_ns()));
        guard_.excuse_echoes();
    }
    const std::optional<Schedule::Served> served = serve(last_.unix_ns);
    const std::uint64_t alarms = served ? 1 + served->passed : 0;
    if (guard_.is_untimely(served)) {
        const bool stuck = card_.status_sticks(source_, schedule_.period_ns());
        if (stuck || source_ == interrupt_bit::kHeartbeat) {
            batch.alarms -= std::min(batch.alarms, guard_.held_alarms());
            doubt_rate();
            doubt_->note_early_pulse(served ? -served->latency_ns : schedule_.next_due_ns() - last_.unix_ns);
        }
        if (stuck) {
            unexplained_losses_ += alarms;
            mask_stuck_status(recorder);
            return;
        }
    }
    if (doubt_) {
        unexplained_losses_ += alarms;
        serve_in_doubt(served, recorder);
    } else if (!served) {
        recorder.spurious();
    } else {
        guard_.pass(*served, {CLOCK_MONOTONIC_RAW, last_.raw_before_ns}, recorder);
        if (batch.alarms == 0) {
            batch.first_latency_ns = served->latency_ns + (seen_raw_ns - last_.raw_before_ns);
        }
        batch.alarms += alarms;
    }
}

std::optional<Schedule::Served> CardStream::serve(std::int64_t time_ns) noexcept {
    if (!strobe_) {
        return schedule_.serve(time_ns);
    }
    const std::optional<std::int64_t> latency_ns = schedule_.serve_one(time_ns);
    return latency_ns ? std::optional(Schedule::Served{*latency_ns}) : std::nullopt;
}

void CardStream::look_at_card(Recorder& recorder) noexcept {
    if (!accept(reader_.read(), false, recorder)) {
        return;
    }
    if (state_ == CardState::kStuck) {
        if (!card_.status_sticks(source_, schedule_.period_ns())) {
            // It is measuring again only when an alarm has come.
            health_.state = state_ = CardState::kSilent;
        }
        resume(recorder);
        return;
    }
    const bool late = last_.unix_ns - schedule_.next_due_ns() >= kSilence / 2;
    const bool telling = last_.unix_ns >= guard_.proof_time_ns(schedule_).value_or(kUnbounded);
    if ((strobe_ && !armed_) || (!late && !telling)) {
        overdue_ = false;
        return;
    }
    // The time was read first, so a status that is clear now was clear then.
    const bool raised = transport_.pending(source_);
    if (raised) {
        guard_.release();
        looked_ = true;
    } else if (telling) {
        doubt_rate();
    }
    if (!late || !(overdue_ || state_ != CardState::kMeasuring)) {
        overdue_ = late;
    } else if (raised && card_.status_sticks(source_, schedule_.period_ns())) {
        mask_stuck_status(recorder);
    } else {
        const std::int64_t spacing_ns = std::max(health_.wrong_period_ns.load(), schedule_.period_ns());
        const bool only_slow = state_ == CardState::kWrongRate && doubt_ &&
                               last_.raw_before_ns - doubt_->last_pulse_raw_ns() < 2 * spacing_ns + kSecond;
        if (!only_slow) {
            health_.silence = raised ? Silence::kNotDelivered : Silence::kNotRaised;
            enter(CardState::kSilent, recorder);
        }
        if (last_.raw_before_ns - started_raw_ns_ >= kFirstAlarmPatience) {
            health_.waited_out = true;
        }
        resume(recorder);
    }
}

void CardStream::doubt_rate() noexcept {
    unexplained_losses_ += guard_.drop();
    if (!doubt_) {
        doubt_.emplace(schedule_.period_ns());
    }
    doubt_->renew(last_.raw_before_ns);
    looked_ = true;
}

void CardStream::serve_in_doubt(const std::optional<Schedule::Served>& served, Recorder& recorder) noexcept {
    const bool prompt = served && guard_.is_prompt(served->latency_ns);
    if (const auto wrong = doubt_->add_pulse(last_, served, prompt, state_ == CardState::kMeasuring)) {
        if (state_ == CardState::kWrongRate && wrong->period_ns) {
            health_.wrong_period_ns = *wrong->period_ns;
        }
        name_fault(wrong, recorder);
    }
    if (doubt_->is_over(state_ != CardState::kWrongRate)) {
        name_fault(std::nullopt, recorder);
        doubt_.reset();
        enter(CardState::kMeasuring, recorder);
    } else if (state_ != CardState::kMeasuring) {
        settle_accounts(recorder);
    }
}

/// A doubt has proved a wrong rate, or else a pause. A fault that has a name already keeps it.
void CardStream::name_fault(const std::optional<RateDoubt::WrongRate>& wrong, Recorder& recorder) noexcept {
    if (wrong && (state_ == CardState::kMeasuring || state_ == CardState::kSilent)) {
        health_.wrong_period_ns = wrong->period_ns.value_or(0);
        health_.early_ns = wrong->early_ns;
        health_.had_wrong_rate = true;
        enter(CardState::kWrongRate, recorder);
    } else if (state_ == CardState::kMeasuring) {
        health_.silence = Silence::kNotRaised;
        enter(CardState::kSilent, recorder);
    }
}

void CardStream::mask_stuck_status(Recorder& recorder) noexcept {
    card_.disable_interrupt(source_);
    doubt_.reset();
    health_.was_stuck = true;
    enter(CardState::kStuck, recorder);
}

/// It errs late, by more than the two clocks can drift apart.
void CardStream::note_clearing() noexcept {
    const std::int64_t raw_ns = clock_.raw_ns();
    guard_.note_clearing(last_.card_time_at(raw_ns) + (raw_ns - last_.raw_before_ns) / 256);
    looked_ = false;
}

void CardStream::settle_accounts(Recorder& recorder) noexcept {
    guard_.release();
    lose_any(recorder, Loss::kFault, std::exchange(unexplained_losses_, 0));
}

/// Takes in a reading. Returns whether the card's time has run on unbroken since the last; if not, the alarms up to
/// now have been accounted for.
bool CardStream::accept(const std::optional<Reading>& reading, bool alarmed, Recorder& recorder) noexcept {
    if (!reading) {
        enter(CardState::kGone, recorder);
        lose_any(recorder, Loss::kFault, schedule_.skip_through(last_.card_time_at(clock_.raw_ns())));
        return false;
    }
    const std::optional<std::int64_t> step_ns = step_between(last_, *reading, transport_.info().drift_limit_ppm);
    remember(*reading, recorder);
    if (step_ns) {
        recorder.event("card_step", step_ns);
        guard_.release();
        if (doubt_) {
            doubt_->note_step();
        }
        ++health_.steps;
        // Count by the time as it would have been. An alarm may have come on either side of the step.
        const std::uint64_t due = schedule_.skip_through(reading->unix_ns - *step_ns);
        lose_any(recorder, Loss::kFault, std::max<std::uint64_t>(due, alarmed ? 1 : 0));
        schedule_.start_after(reading->unix_ns);
    } else if (state_ != CardState::kGone) {
        return true;
    }
    if (state_ == CardState::kGone) {
        // It is back, but it is measuring again only when an alarm has come.
        enter(CardState::kSilent, recorder);
    }
    resume(recorder);
    return false;
}

void CardStream::remember(const Reading& reading, Recorder& recorder) noexcept {
    if (reading.status.locked() != last_.status.locked()) {
        recorder.event(reading.status.locked() ? "card_locked" : "card_unlocked");
        health_.lost_lock = true;
    }
    last_ = reading;
    health_.reading.publish(reading);
}

/// Gives up the alarms so far and enables the next, since a reset clears the mask.
void CardStream::resume(Recorder& recorder) noexcept {
    if (state_ != CardState::kStuck) {
        card_.enable_interrupt(source_);
    }
    lose_any(recorder, Loss::kFault, schedule_.skip_through(last_.card_time_at(clock_.raw_ns())));
    note_clearing();
    guard_.excuse_echoes();
    armed_ = false;
    overdue_ = false;
}

bool CardStream::wants_arming() const noexcept {
    return strobe_ && !armed_ && state_ != CardState::kGone && state_ != CardState::kStuck;
}

void CardStream::arm_strobe(Recorder& recorder) noexcept {
    if (!wants_arming()) {
        return;
    }
    const auto programmed_time_now = [this] {
        return last_.card_time_at(clock_.raw_ns()) + std::max<std::int64_t>(offset_ns_, 0);
    };
    lose_any(recorder, Loss::kUnarmed, schedule_.skip_through(programmed_time_now() + kArmingTime));
    card_.arm_strobe(schedule_.next_due_ns() - offset_ns_);
    armed_ = programmed_time_now() + kArmingDoubt < schedule_.next_due_ns();
    if (!armed_) {
        // The time is read before the status, so a strobe that is past and not pending will never fire.
        const std::optional<Reading> now = reader_.read();
        armed_ = (now && now->unix_ns < schedule_.next_due_ns() - offset_ns_) || transport_.pending(source_);
    }
}

void CardStream::enter(CardState state, Recorder& recorder) noexcept {
    if (state == state_) {
        return;
    }
    if (state_ == CardState::kMeasuring) {
        ++health_.faults;
    }
    if (state == CardState::kGone) {
        health_.silence = Silence::kUnexplained;
    }
    health_.was_absent = health_.was_absent || state == CardState::kGone || state == CardState::kSilent;
    health_.state = state;  // Whoever sees the event looks here for its reason.
    recorder.event(state == CardState::kMeasuring ? "card_resumed"
                   : state_ == CardState::kGone   ? "card_back"
                                                  : state_name(state));
    state_ = state;
    settle_accounts(recorder);
}

}  // namespace bc635
