#include "driver/sources/card_source.hpp"

#include <utility>

#include "driver/control/controller.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kRecoveryInterval = 500 * kMillisecond;
/// A card that does not answer holds up the owner's thread for a second each time.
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
    : card_(std::move(transport)), alarm_(set_up_alarm(options)), priority_(options.priority) {
    const TransportInfo& way = card_.transport().info();
    info_ = {.name = way.name,
             .simulated = way.simulated,
             .period_ns = plan().period_ns,
             .stages = stages_of(way.delivery),
             .one_stream_only = true};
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
void CardSource::recover() {
    card_.transport().maintain();
    HostClock& clock = card_.transport().clock();
    const std::uint64_t upsets = health_.faults + health_.steps;
    const bool needed = health_.state != CardState::kMeasuring || upsets != recovered_upsets_;
    if (!needed || clock.raw_ns() < next_recovery_raw_ns_ || !card_.mailbox().card_present()) {
        return;
    }
    try {
        card_.refresh_time_scale();
        if (const std::uint64_t faults = health_.faults; faults != configured_faults_) {
            // The alarm comes first, so that a setting that fails cannot keep it from resuming.
            alarm_->reprogram();
            apply_standing_settings(card_, card_settings_, true);
            configured_faults_ = faults;
        }
        alarm_->reprogram();
        recovered_upsets_ = upsets;
        recovery_error_.reset();
    } catch (const Error& error) {
        recovery_error_ = error.what();
    }
    next_recovery_raw_ns_ = clock.raw_ns() + (recovery_error_ ? kFailedRecoveryInterval : kRecoveryInterval);
}

Value CardSource::conditions() {
    recover();
    Value conditions = Value::Object{{"alarm", alarm_name(plan().kind)},
                                     {"phase_ns", floor_mod(plan().phase_ns + alarm_->due().edge_ns, plan().period_ns)},
                                     {"due_uncertainty_ns", alarm_->due().uncertainty_ns},
                                     {"card", card_.model()}};
    if (plan().kind == AlarmKind::kHeartbeat) {
        conditions.set("heartbeat_edge", edge_name(alarm_->due().edge));
    }
    conditions.update(card_.transport().conditions());
    return conditions;
}

std::vector<std::string> CardSource::warnings() {
    std::vector<std::string> all = card_.transport().warnings();
    for (const auto* more : {&std::as_const(warnings_), &alarm_->warnings(), &card_.time_scale_doubts()}) {
        all.insert(all.end(), more->begin(), more->end());
    }
    if (health_.lost_lock) {
        all.emplace_back(
            "the card was not always locked to its reference; latencies hold, but its time of day may be wrong: check "
            "its timing mode and its input");
    }
    if (health_.faults > 0) {
        all.emplace_back("the card was gone or silent for a time; the alarms due meanwhile count as missed");
    }
    if (health_.steps > 0) {
        all.emplace_back("the card's time jumped; the alarms around each jump count as missed");
    }
    if (recovery_error_) {
        all.push_back("the card could not be set up again: " + *recovery_error_);
    }
    return all;
}

Value CardSource::status() {
    recover();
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
                                                        {"faults", health_.faults.load()},
                                                        {"steps", health_.steps.load()}}}};
    if (state != CardState::kMeasuring || !there) {
        status.set("state", there ? "card_silent" : "card_gone");
    }
    return status;
}

}  // namespace bc635
