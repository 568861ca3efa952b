#include "driver/alarm/alarm.hpp"

#include <utility>

#include "driver/alarm/faults.hpp"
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
    } catch (const Error& error) {
        const std::optional<std::string> failure = put_back();
        throw failure ? Error(error.kind(), fmt::format("{}; also, {}", error.what(), *failure)) : error;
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
    heartbeat_ = found.synchronised && found.period_ns() == plan_.period_ns ? found : heartbeat_for(plan_.period_ns);
    if (heartbeat_ != found) {
        owners_heartbeat_ = found;
        reprogram();
        await_next_second(card_);
    }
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
    const std::lock_guard lock(programming_);
    if (ended_) {
        return;
    }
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
        throw environment_error("{}", describe_silence(plan_.kind, false, card_.transport().info()));
    }
    due_ = *due;
    if (due_.error_ns != 0) {
        warnings_.push_back(fmt::format(
            "the card's {} alarm comes about {} {}, to within {}, as a bus read takes {}; latency is counted from then",
            alarm_name(plan_.kind), format_duration(std::abs(due_.error_ns)), due_.error_ns > 0 ? "late" : "early",
            format_duration(due_.uncertainty_ns), format_duration(due_.bus_read_ns)));
    }
    if (due_.uncertainty_ns > kNotableUncertainty) {
        warnings_.push_back(fmt::format(
            "the alarm's due time could be checked only to within {}; start again when the machine is less busy",
            format_duration(due_.uncertainty_ns)));
    }
}

std::optional<std::string> Alarm::put_back() noexcept {
    const std::lock_guard lock(programming_);
    if (std::exchange(ended_, true)) {
        return std::nullopt;
    }
    try {
        if (owners_strobe_) {
            put_back_strobe();
        }
        if (owners_heartbeat_) {
            card_.set_heartbeat(*owners_heartbeat_);
        }
        return std::nullopt;
    } catch (const std::exception& error) {
        return owners_heartbeat_
                   ? fmt::format(
                         "the card's heartbeat could not be put back to {}x{}{}, so its pin may still pulse "
                         "every {} ({}); see 'bc635ctl card get heartbeat'",
                         owners_heartbeat_->n1, owners_heartbeat_->n2, owners_heartbeat_->synchronised ? "+sync" : "",
                         format_duration(plan_.period_ns), error.what())
                   : fmt::format("the card's strobe could not be put back ({})", error.what());
    }
}

void Alarm::put_back_strobe() {
    constexpr std::uint32_t kStrobeBits = control_bit::kStrobeEnable | control_bit::kStrobeMinorOnly;
    card_.disarm_strobe();
    card_.transport().write(Register::kMinorStrobe, owners_strobe_->time.minor);
    card_.transport().write(Register::kMajorStrobe, owners_strobe_->time.major);
    card_.control().assign(kStrobeBits, owners_strobe_->control);
    card_.mailbox().require_card();
    if (((card_.transport().read(Register::kControl) ^ owners_strobe_->control) & kStrobeBits) != 0) {
        throw environment_error("CONTROL does not read back as it was written");
    }
}

}  // namespace bc635
