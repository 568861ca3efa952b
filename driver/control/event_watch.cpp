#include "driver/control/event_watch.hpp"

#include <utility>

#include "driver/control/time_report.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Only the first assembly takes a set sense bit for the rising edge.
bool set_sense_is_rising(Card& card) {
    if (card.is_v2()) {
        return false;
    }
    const Bytes assembly = card.mailbox().request(command_id::kAssembly, 2);
    return big_endian(assembly[0], assembly[1]) == 12043;
}

}  // namespace

std::string parse_event_input(std::string_view text) {
    return parse_choice(text, {"1", "2", "3", "heartbeat"});
}

std::string parse_event_edge(std::string_view text) {
    return parse_choice(text, {"rising", "falling"});
}

EventWatch::Wiring EventWatch::wiring_for(const Card& card, const std::string& input) {
    using enum Register;
    if (input != "2" && input != "3") {
        return {kEvent0, kEvent1, kUnlock, control_bit::kEventLockout, 0x04, 0x08, 0x01};
    }
    if (!card.is_v2()) {
        throw bad_input("event input {} is only on V2 cards; use input 1", input);
    }
    return input == "2" ? Wiring{kEvent2Minor, kEvent2Major, kUnlock2, 0x0100, 0x0200, 0x0400, 0x20}
                        : Wiring{kEvent3Minor, kEvent3Major, kUnlock3, 0x1000, 0x2000, 0x4000, 0x40};
}

EventWatch::EventWatch(Card& card, const EventOptions& options)
    : card_(card),
      bus_(card.transport()),
      wiring_(wiring_for(card, options.input)),
      from_heartbeat_(options.input == "heartbeat"),
      control_field_(wiring_.lockout | wiring_.sense | wiring_.enable |
                     (wiring_.minor == Register::kEvent0 ? control_bit::kCaptureHeartbeat : 0)),
      owners_control_(card.control().value()) {
    if (from_heartbeat_ && options.edge != "rising") {
        throw bad_input("the card captures only the heartbeat's rising edge; leave out --edge");
    }
    if (bus_.info().delivery == Delivery::kKernelRecord && (bus_.read(Register::kMask) & wiring_.status) != 0) {
        card.mailbox().require_card();
        throw environment_error("the card's PTP clock has the event input, perhaps for ts2phc; stop that first");
    }
    const bool sense = !from_heartbeat_ && set_sense_is_rising(card) == (options.edge == "rising");
    // Changing the sense can look like an edge, so capture is enabled last.
    card.control().assign(control_field_, wiring_.lockout | (sense ? wiring_.sense : 0) |
                                              (from_heartbeat_ ? control_bit::kCaptureHeartbeat : 0));
    last_ = captured();
    bus_.write(wiring_.unlock, 0);
    bus_.write(Register::kIntStat, wiring_.status);
    quiet_raw_ns_ = bus_.clock().raw_ns();
    card.control().assign(wiring_.enable, wiring_.enable);
}

EventWatch::~EventWatch() {
    card_.control().assign(control_field_, owners_control_);
    bus_.write(wiring_.unlock, 0);
    bus_.write(Register::kIntStat, wiring_.status);
}

TimeWords EventWatch::captured() noexcept {
    return {bus_.read(wiring_.major), bus_.read(wiring_.minor)};
}

/// A new capture shows in the registers themselves, since a masked status bit may never set.
void EventWatch::poll() {
    const std::int64_t began_raw_ns = bus_.clock().raw_ns();
    const bool fired = !from_heartbeat_ && (bus_.read(Register::kIntStat) & wiring_.status) != 0;
    const TimeWords held = captured();
    if (held.minor == kAllOnes || held.major == kAllOnes) {
        return;  // The card is gone, which is no event.
    }
    if (held == last_) {
        if (fired) {
            ++lost_;
            bus_.write(Register::kIntStat, wiring_.status);
        }
        quiet_raw_ns_ = began_raw_ns;
        return;
    }
    // The first reading may be torn, but the lockout now holds the registers still.
    last_ = captured();
    bus_.write(Register::kIntStat, wiring_.status);
    const std::int64_t unlocked_raw_ns = bus_.clock().raw_ns();
    bus_.write(wiring_.unlock, 0);
    const std::optional<CardTime> time = decode_time(last_, card_.time_scale(), card_.mailbox().year());
    if (time && queue_.size() < kMostQueued) {
        queue_.push_back({*time, bus_.clock().raw_ns() - quiet_raw_ns_});
    } else {
        ++lost_;
    }
    quiet_raw_ns_ = unlocked_raw_ns;
}

Value EventWatch::collect() {
    if (queue_.empty()) {
        card_.mailbox().require_card();
    }
    Value events = mapped(std::exchange(queue_, {}), [this](const Capture& capture) {
        return card_heading(card_).update(Value::Object{{"time", format_precise_time(capture.time.unix_ns)},
                                                        {"unix_ns", capture.time.unix_ns},
                                                        {"locked", capture.time.status.locked()},
                                                        {"lock", describe(capture.time.status)},
                                                        {"error_ns", kCardTick},
                                                        {"blind_ns", capture.blind_ns}});
    });
    return Value::Object{{"events", std::move(events)}, {"lost", std::exchange(lost_, 0)}};
}

}  // namespace bc635
