#include "driver/sources/card_source.hpp"

#include <algorithm>
#include <utility>

#include "driver/alarm/faults.hpp"
#include "driver/clock/card_tracker.hpp"
#include "driver/control/controller.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kRecoveryInterval = 500 * kMillisecond;
/// A card that does not answer holds up its other errands for a second each time.
constexpr std::int64_t kFailedRecoveryInterval = 10 * kSecond;

std::vector<std::string> stages_of(Delivery delivery) {
    if (delivery == Delivery::kKernelRecord) {
        return {"irq", "user"};
    }
    return {delivery == Delivery::kPolled ? "poll" : "user"};
}

Value edge_name(HeartbeatEdge edge) {
    return edge == HeartbeatEdge::kUnknown ? Value() : Value(edge == HeartbeatEdge::kRising ? "rising" : "falling");
}

}  // namespace

CardSource::CardSource(std::unique_ptr<Transport> transport, const MeasureOptions& options)
    : card_(std::move(transport), options.reference_offset_ns),
      alarm_(set_up_alarm(options)),
      priority_(options.priority) {
    const TransportInfo& way = card_.transport().info();
    info_ = {.name = way.name,
             .simulated = way.simulated,
             .period_ns = plan().period_ns,
             .stages = stages_of(way.delivery),
             .one_stream_only = true,
             .device = condition::kSlot(card_.transport().conditions()).value_or("")};
    const Reading first = TimeReader(card_).require();
    health_.reading.publish(first);
    health_.lost_lock = !first.status.locked();
}

std::unique_ptr<Alarm> CardSource::set_up_alarm(const MeasureOptions& options) {
    AlarmPlan wanted = plan_alarm(options);
    card_settings_ = options.card_settings;
    apply_standing_settings(card_, card_settings_, false);
    const bool named = options.alarm != "auto";
    try {
        return std::make_unique<Alarm>(card_, wanted, named);
    } catch (const Error& error) {
        if (named || wanted.kind != AlarmKind::kHeartbeat) {
            throw;
        }
        warnings_.push_back(fmt::format("the strobe stands in for the heartbeat, which failed ({})", error.what()));
    }
    wanted.kind = AlarmKind::kStrobe;
    return std::make_unique<Alarm>(card_, wanted, named);
}

std::unique_ptr<AlarmStream> CardSource::open_stream(int cpu) {
    card_.transport().measure_on(cpu, priority_);
    return std::make_unique<CardStream>(card_, *alarm_, health_);
}

/// A step counts too, because a change of format or of local offset looks like one.
Errand CardSource::upkeep() {
    card_.transport().maintain();
    if (in_upkeep_ || ended_) {
        return {};
    }
    const std::int64_t raw_ns = card_.transport().clock().raw_ns();
    const bool upset = health_.state != CardState::kMeasuring || health_.faults + health_.steps != recovered_upsets_;
    if (upset && raw_ns >= next_recovery_raw_ns_ && card_.mailbox().card_present()) {
        in_upkeep_ = true;
        return {[this] { return Value(recover()); },
                [this](const Value& error) {
                    in_upkeep_ = false;
                    recovery_error_ = error.is_null() ? std::nullopt : std::optional(error.as_string());
                    return Value();
                }};
    }
    return raw_ns >= next_facts_raw_ns_ ? read_facts() : Errand{};
}

std::optional<std::string> CardSource::recover() {
    const std::uint64_t faults = health_.faults;
    const std::uint64_t upsets = faults + health_.steps;
    std::optional<std::string> failure;
    try {
        card_.refresh_time_scale();
        if (faults != configured_faults_) {
            // The alarm comes first, so that a setting that fails cannot keep it from resuming.
            alarm_->reprogram();
            apply_standing_settings(card_, card_settings_, true);
            configured_faults_ = faults;
        }
        alarm_->reprogram();
        recovered_upsets_ = upsets;
    } catch (const Error& error) {
        failure = error.what();
    }
    next_recovery_raw_ns_ =
        card_.transport().clock().raw_ns() + (failure ? kFailedRecoveryInterval : kRecoveryInterval);
    return failure;
}

Errand CardSource::read_facts() {
    next_facts_raw_ns_ = card_.transport().clock().raw_ns() + kReferenceFactsLife;
    const auto facts = std::make_shared<ReferenceFacts>();
    return {[this, facts] {
                try {
                    *facts = read_reference_facts(card_);
                } catch (const Error&) {
                    // The facts stay empty, and no claim about UTC is made.
                }
                return Value();
            },
            [this, facts](const Value&) {
                fresh_facts_ = *facts;
                return Value();
            }};
}

/// Follows the sampler's readings, and so never latches.
class CardSource::SampledClock final : public CardTracker {
public:
    explicit SampledClock(CardSource& source) : CardTracker(source.card_.transport().info()), source_(source) {}

    bool scale_is_sure() const override { return scale_is_sure_; }

    ClockModel update() override {
        add(source_.health_.reading.latest());
        if (const std::optional<ReferenceFacts> facts = std::exchange(source_.fresh_facts_, std::nullopt)) {
            learn(*facts);
        }
        scale_is_sure_ = source_.card_.time_scale_doubts().empty();
        const ClockModel before = std::exchange(last_, CardTracker::update());
        // A change of mode or a reset shows first in the lock or the time.
        if (last_.status != before.status || last_.step_count != before.step_count) {
            source_.next_facts_raw_ns_ = std::min(source_.next_facts_raw_ns_, last_.raw_ns + 5 * kSecond);
        }
        return last_;
    }

private:
    CardSource& source_;
    ClockModel last_;
    bool scale_is_sure_ = true;
};

std::unique_ptr<ClockTracker> CardSource::track_clock() {
    next_facts_raw_ns_ = 0;
    return std::make_unique<SampledClock>(*this);
}

Value CardSource::conditions() {
    Value conditions = Value::Object{{"alarm", alarm_name(plan().kind)},
                                     {"phase_ns", floor_mod(plan().phase_ns + alarm_->due().edge_ns, plan().period_ns)},
                                     {"due_uncertainty_ns", alarm_->due().uncertainty_ns},
                                     {"bus_read_ns", alarm_->due().bus_read_ns},
                                     {"card", card_.model()}};
    if (plan().kind == AlarmKind::kHeartbeat) {
        conditions.set("heartbeat_edge", edge_name(alarm_->due().edge));
    }
    if (card_.reference_offset_ns() != 0) {
        conditions.set("reference_offset_ns", card_.reference_offset_ns());
    }
    conditions.update(card_.transport().conditions());
    return conditions;
}

std::vector<std::string> CardSource::warnings() {
    std::vector<std::string> all = card_.transport().warnings();
    for (const std::vector<std::string>& more : {warnings_, alarm_->warnings(), card_.time_scale_doubts()}) {
        all.insert(all.end(), more.begin(), more.end());
    }
    if (health_.lost_lock) {
        all.emplace_back(
            "the card was not always locked to its reference; latencies hold, but its time of day may be wrong: check "
            "its timing mode and its input");
    }
    if (health_.was_absent) {
        all.emplace_back("the card was gone or silent for a time; the alarms due meanwhile count as missed");
    }
    for (const CardState fault : {CardState::kSilent, CardState::kWrongRate, CardState::kStuck}) {
        if (const std::optional<std::string> why = explain(fault)) {
            all.push_back("for a time, " + *why);
        }
    }
    if (health_.steps > 0) {
        all.emplace_back("the card's time jumped; the alarms around each jump count as missed");
    }
    if (recovery_error_) {
        all.push_back("the card could not be set up again: " + *recovery_error_);
    }
    if (put_back_failure_) {
        all.push_back(*put_back_failure_);
    }
    return all;
}

std::optional<std::string> CardSource::explain(CardState fault) {
    if (const Silence silence = health_.silence; fault == CardState::kSilent && silence != Silence::kUnexplained) {
        return describe_silence(plan().kind, silence == Silence::kNotDelivered, card_.transport().info());
    }
    if (fault == CardState::kWrongRate && health_.had_wrong_rate) {
        if (const std::int64_t seen_ns = health_.wrong_period_ns; seen_ns != 0) {
            return describe_wrong_rate(plan().period_ns, seen_ns);
        }
        const std::int64_t early_ns = health_.early_ns;
        const std::string proof = early_ns > 0 ? fmt::format("a pulse came {} early", format_duration(early_ns))
                                               : "INTSTAT showed pulses to be late or missing";
        return describe_untimely_pulses(plan().period_ns, proof + "; if it crept, earlier samples are off too");
    }
    if (fault == CardState::kStuck && health_.was_stuck) {
        return describe_stuck_status(plan().kind);
    }
    return std::nullopt;
}

/// A card that has interrupted before is waited for.
std::optional<std::string> CardSource::failure() {
    for (const CardState fault : {CardState::kWrongRate, CardState::kStuck}) {
        if (std::optional<std::string> why = explain(fault)) {
            return why;
        }
    }
    return health_.alarmed || !health_.waited_out ? std::nullopt : explain(CardState::kSilent);
}

void CardSource::put_back() noexcept {
    if (!std::exchange(ended_, true)) {
        put_back_failure_ = alarm_->put_back();
    }
}

Value CardSource::status() {
    const Reading reading = health_.reading.latest();
    const CardState state = health_.state;
    const std::optional<std::string> loss = card_.transport().loss();
    const bool there = state != CardState::kGone && !loss;
    Value status = Value::Object{{"card", Value::Object{{"model", card_.model()},
                                                        {"alarm", alarm_name(plan().kind)},
                                                        {"locked", there && reading.status.locked()},
                                                        {"lock", there ? Value(describe(reading.status)) : Value()},
                                                        {"last_reading", format_precise_time(reading.unix_ns)},
                                                        {"lost_because", loss},
                                                        {"fault", there ? explain(state) : std::nullopt},
                                                        {"faults", health_.faults.load()},
                                                        {"steps", health_.steps.load()},
                                                        {"slot", unless_empty(info_.device)}}}};
    if (state != CardState::kMeasuring || !there) {
        status.set("state", state_name(there ? state : CardState::kGone));
    }
    return status;
}

std::optional<std::string> CardSource::advice() {
    const std::int64_t card_ns = health_.reading.latest().card_time_at(card_.transport().clock().raw_ns());
    return health_.state == CardState::kGone ? std::nullopt
                                             : time_of_day_fault(card_ns, host_wall_ns(), card_.reference_offset_ns());
}

}  // namespace bc635
