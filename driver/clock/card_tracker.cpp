#include "driver/clock/card_tracker.hpp"

#include "driver/control/time_report.hpp"

namespace bc635 {
namespace {

constexpr std::uint8_t kTimingModeId = 0x10;
constexpr std::uint8_t kLeapSecondId = 0x1E;
constexpr std::uint8_t kModeTimeCode = 0;
constexpr std::uint8_t kModePps = 2;
constexpr std::uint8_t kModeGps = 6;

/// From the last five bytes: a flag, and a time that is either 23:59:59 or the midnight after it. Any other is no leap.
LeapSecond leap_in(const Bytes& reply) {
    const std::uint8_t* field = &reply[reply.size() - 5];
    const std::int64_t named_ns =
        (std::int64_t{big_endian(field[1], field[2])} << 16 | big_endian(field[3], field[4])) * kSecond;
    const std::int64_t midnight_ns = floor_div(named_ns + kSecond, kDay) * kDay;
    if ((field[0] != 0x01 && field[0] != 0xFF) || named_ns > midnight_ns) {
        return {};
    }
    return {midnight_ns, field[0] == 0x01 ? 1 : -1};
}

}  // namespace

ReferenceFacts read_reference_facts(Card& card) {
    Mailbox& mailbox = card.mailbox();
    const std::uint8_t mode = mailbox.request(kTimingModeId, 1)[0];
    const bool by_gps = mode == kModeGps && card.has_gps();
    return {mode == kModeTimeCode || by_gps, mode != kModeTimeCode && mode != kModePps && !by_gps,
            leap_in(by_gps ? mailbox.request(command_id::kUtcInformation, 7) : mailbox.request(kLeapSecondId, 5))};
}

CardTracker::CardTracker(const TransportInfo& way)
    : ClockTracker({.resolution_ns = kCardTick, .drift_ppm = way.drift_limit_ppm}), simulated_(way.simulated) {}

void CardTracker::add(const Reading& reading) {
    const LockStatus lock = reading.status;
    estimator_.add({reading.raw_before_ns, reading.unix_ns, reading.raw_after_ns, !lock.locked()});
    const bool holding = lock.flywheeling() && status_ != BC635_STATUS_UNSYNCHRONISED;
    status_ = lock.locked() ? BC635_STATUS_LOCKED : holding ? BC635_STATUS_HOLDOVER : BC635_STATUS_UNSYNCHRONISED;
}

void CardTracker::learn(const ReferenceFacts& facts) {
    facts_ = facts;
    estimator_.announce(facts.leap);
}

ClockModel CardTracker::model(bool scale_is_sure, std::int64_t host_unix_ns) const {
    ClockModel model = estimator_.model();
    model.status = status_;
    if (facts_.runs_free) {
        model.status = BC635_STATUS_UNSYNCHRONISED;
    }
    model.source = simulated_ ? BC635_SOURCE_SIMULATED : BC635_SOURCE_CARD;
    if (model.status == BC635_STATUS_LOCKED && facts_.gives_time_of_day && scale_is_sure && !simulated_ &&
        !years_apart(model.unix_ns, host_unix_ns)) {
        model.utc_margin_ns = kLockedWithin;
    }
    return model;
}

}  // namespace bc635
