#include "driver/alarm/alarm.hpp"

#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kNotableUncertainty = 50 * kMicrosecond;

}  // namespace

Alarm::Alarm(Card& card, const AlarmPlan& plan, bool insist) : card_(card), plan_(plan) {
    try {
        if (plan.kind == AlarmKind::kHeartbeat) {
            borrow_heartbeat();
        } else if (plan.kind == AlarmKind::kStrobe) {
            borrow_strobe();
        }
        check(insist);
    } catch (...) {
        put_back();
        throw;
    }
}

Alarm::~Alarm() {
    put_back();
}

void Alarm::borrow_heartbeat() {
    const Heartbeat found = card_.heartbeat();
    owners_heartbeat_ = found;
    heartbeat_ = found.synchronised && found.period_ns() == plan_.period_ns ? found : heartbeat_for(plan_.period_ns);
    reprogram();
}

void Alarm::borrow_strobe() {
    Transport& bus = card_.transport();
    OwnersStrobe found{card_.control().value(), {bus.read(Register::kMajorStrobe), bus.read(Register::kMinorStrobe)}};
    if ((found.control & control_bit::kStrobeEnable) != 0 && found.time == TimeWords{}) {
        // Off is safer than pulsing at a time that nobody chose.
        found.control &= ~control_bit::kStrobeEnable;
        warnings_.emplace_back(
            "the card's strobe was in use and its time cannot be read back, so it will be left off; program it again "
            "afterwards");
    }
    owners_strobe_ = found;
}

void Alarm::reprogram() {
    if (took_periodic_pin_) {
        card_.mailbox().send(command_id::kPeriodicSource, {0});
        card_.mailbox().send(command_id::kPeriodicEnable, {1});
    }
    if (heartbeat_) {
        card_.set_heartbeat(*heartbeat_);
    }
}

void Alarm::check(bool insist) {
    std::optional<DueTime> due = check_due_time(card_, plan_, heartbeat_);
    if (!due && insist && heartbeat_ && card_.transport().info().generation == Generation::kV2) {
        took_periodic_pin_ = true;
        reprogram();
        warnings_.emplace_back(
            "the card's periodic pin was off or given to the DDS; it now carries the heartbeat, and as the card cannot "
            "tell what it was, it will stay so");
        due = check_due_time(card_, plan_, heartbeat_);
    }
    if (!due) {
        throw environment_error("the card's {} alarm never came; try another --alarm", alarm_name(plan_.kind));
    }
    due_ = *due;
    if (due_.error_ns != 0) {
        warnings_.push_back(fmt::format("the card's {} alarm comes about {} {}; latency is counted from then",
                                        alarm_name(plan_.kind), format_duration(std::abs(due_.error_ns)),
                                        due_.error_ns > 0 ? "late" : "early"));
    }
    if (due_.uncertainty_ns > kNotableUncertainty) {
        warnings_.push_back(fmt::format(
            "the alarm's due time could be checked only to within {}; start again when the machine is less busy",
            format_duration(due_.uncertainty_ns)));
    }
}

void Alarm::put_back() noexcept {
    if (owners_strobe_) {
        card_.disarm_strobe();
        card_.transport().write(Register::kMinorStrobe, owners_strobe_->time.minor);
        card_.transport().write(Register::kMajorStrobe, owners_strobe_->time.major);
        card_.control().assign(control_bit::kStrobeEnable | control_bit::kStrobeMinorOnly, owners_strobe_->control);
    }
    try {
        if (owners_heartbeat_) {
            card_.set_heartbeat(*owners_heartbeat_);
        }
    } catch (const std::exception&) {
        // A card that is gone or does not answer cannot be put back.
    }
}

}  // namespace bc635
