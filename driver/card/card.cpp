#include "driver/card/card.hpp"

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::uint8_t kLocalOffsetApplied = 0x08;
constexpr std::uint8_t kDaylightSavingOn = 0x10;

}  // namespace

SharedRegister::SharedRegister(Transport& transport, Register which) noexcept
    : transport_(transport), which_(which), value_(transport.read(which)) {}

void SharedRegister::assign(std::uint32_t field, std::uint32_t bits) noexcept {
    std::uint32_t value = value_.load();
    while (!value_.compare_exchange_weak(value, (value & ~field) | (bits & field))) {
    }
    // Another thread's write may overtake this one; whoever then finds the value changed writes again.
    do {
        value = value_.load();
        transport_.write(which_, value);
    } while (value_.load() != value);
}

Card::Card(std::unique_ptr<Transport> transport, std::int64_t reference_offset_ns)
    : transport_(std::move(transport)),
      mailbox_(*transport_),
      control_(*transport_, Register::kControl),
      mask_(*transport_, Register::kMask),
      reference_offset_ns_(reference_offset_ns) {
    const Bytes name = mailbox_.request(command_id::kModel, 8);
    model_ = printable(std::string(name.begin(), name.end()));
    refresh_time_scale();
}

std::int32_t Card::read_local_lead_s(std::vector<std::string>& doubts) {
    const std::uint8_t flags = mailbox_.request(command_id::kLocalTimeFlags, 1)[0];
    std::int32_t lead_s = 0;
    if ((flags & kLocalOffsetApplied) != 0) {
        const Bytes offset = mailbox_.request(command_id::kLocalOffset, 3);
        const auto hours = static_cast<std::int16_t>(big_endian(offset[0], offset[1]));
        const std::int32_t half_hour_s = offset[2] != 0 ? 1800 : 0;
        lead_s = hours * 3600 + (hours < 0 ? -half_hour_s : half_hour_s);
        if (hours < 0 && half_hour_s != 0) {
            doubts.emplace_back(
                "the card's local offset is negative with a half hour, whose sign is undocumented, so its UTC may be "
                "an hour out; turn the local offset off");
        }
    }
    if ((flags & kDaylightSavingOn) != 0) {
        lead_s += 3600;
        doubts.emplace_back(
            "the card applies daylight saving, which is taken to be in force, so its UTC may be an hour out; turn "
            "daylight saving off");
    }
    return lead_s;
}

void Card::refresh_time_scale() {
    std::vector<std::string> doubts;
    TimeScale scale{mailbox_.request(command_id::kFormat, 1)[0] == 0 ? TimeFormat::kDecimal : TimeFormat::kBinary,
                    read_local_lead_s(doubts) + static_cast<std::int32_t>(reference_offset_ns_ / kSecond)};
    if (has_gps()) {
        const Bytes gps_scale_and_leaps = mailbox_.request(command_id::kUtcInformation, 2);
        scale.lead_s += gps_scale_and_leaps[0] != 0 ? gps_scale_and_leaps[1] : 0;
    }
    time_scale_ = scale;
    transport_->share_time_scale(scale, mailbox_.year_offset());
    const std::lock_guard lock(doubts_mutex_);
    time_scale_doubts_ = std::move(doubts);
}

Heartbeat Card::heartbeat() {
    const Bytes fields = mailbox_.request(command_id::kHeartbeat, 5);
    return {fields[0] != 0, big_endian(fields[1], fields[2]), big_endian(fields[3], fields[4])};
}

void Card::set_heartbeat(Heartbeat heartbeat) {
    const auto byte = [](unsigned value) { return static_cast<std::uint8_t>(value); };
    mailbox_.change(command_id::kHeartbeat, {byte(heartbeat.synchronised), byte(heartbeat.n1 >> 8), byte(heartbeat.n1),
                                             byte(heartbeat.n2 >> 8), byte(heartbeat.n2)});
}

void Card::enable_interrupt(std::uint32_t source) noexcept {
    if (transport_->info().delivery != Delivery::kPolled) {
        transport_->write(Register::kIntStat, source);
        mask_.assign(source, source);
    }
    // Cleared again, because a bit that set before the mask did may never raise the line.
    transport_->discard(source);
}

void Card::disable_interrupt(std::uint32_t source) noexcept {
    mask_.assign(source, 0);
    transport_->discard(source);
}

void Card::arm_strobe(std::int64_t unix_ns) noexcept {
    const TimeWords words = encode_strobe(unix_ns, time_scale());
    // A half-written time can match, so the strobe is off meanwhile and its status is cleared afterwards.
    disarm_strobe();
    transport_->write(Register::kMinorStrobe, words.minor);
    transport_->write(Register::kMajorStrobe, words.major);
    transport_->write(Register::kIntStat, interrupt_bit::kStrobe);
    control_.assign(control_bit::kStrobeEnable | control_bit::kStrobeMinorOnly, control_bit::kStrobeEnable);
}

void Card::disarm_strobe() noexcept {
    control_.assign(control_bit::kStrobeEnable, 0);
}

}  // namespace bc635
