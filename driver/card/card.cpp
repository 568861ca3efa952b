#include "driver/card/card.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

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
    const std::optional<Bytes> name = ask(command_id::kModel, 8);
    model_ = name ? printable(std::string(name->begin(), name->end())) : "card of unknown model";
    has_gps_ = name ? model_.starts_with("BC637") : ask(command_id::kUtcInformation, 2).has_value();
    refresh_time_scale();
    open_ = true;
}

/// A request that goes unanswered only later is a fault, and no reason to guess.
std::optional<Bytes> Card::ask(std::uint8_t id, std::size_t length) {
    if (unanswered_[id]) {
        return std::nullopt;
    }
    if (open_) {
        return mailbox_.request(id, length);
    }
    std::optional<Bytes> answer = mailbox_.try_request(id, length);
    unanswered_[id] = !answer;
    return answer;
}

TimeFormat Card::read_format(std::vector<std::string>& doubts) {
    if (const std::optional<Bytes> answer = ask(command_id::kFormat, 1)) {
        return (*answer)[0] == 0 ? TimeFormat::kDecimal : TimeFormat::kBinary;
    }
    TimeFormat format = time_scale().format;
    if (!open_) {  // Later, the latch may be the sampler's.
        const std::optional<TimeFormat> shown = recognise_format(transport_->latch().words, mailbox_.year());
        format = shown.value_or(TimeFormat::kBinary);
        format_is_guessed_ = !shown;
    }
    if (format_is_guessed_) {
        doubts.emplace_back(
            "the card does not answer request 0x11, and its time does not show its format, which is taken to be "
            "binary; compare 'bc635ctl card time' with another clock");
    }
    return format;
}

std::int32_t Card::read_local_lead_s(std::vector<std::string>& doubts) {
    const auto answer_or_zero = [&](std::uint8_t id, std::size_t length, const char* subject) {
        const std::optional<Bytes> answer = ask(id, length);
        if (!answer) {
            doubts.push_back(fmt::format(
                "the card does not answer request {:#04x}, for {}, so its time is taken as UTC and may be hours out",
                id, subject));
        }
        return answer.value_or(Bytes(length));
    };
    const std::uint8_t flags = answer_or_zero(command_id::kLocalTimeFlags, 1, "whether it shows local time")[0];
    if ((flags & ~(kLocalOffsetApplied | kDaylightSavingOn)) != 0) {
        doubts.push_back(fmt::format(
            "the card answers request 0x41, for whether it shows local time, with the undocumented {:#04x}, so its UTC "
            "may be hours out",
            flags));
    }
    std::int32_t lead_s = 0;
    if ((flags & kLocalOffsetApplied) != 0) {
        const Bytes offset = answer_or_zero(command_id::kLocalOffset, 3, "its local offset");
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
    TimeScale scale{read_format(doubts),
                    read_local_lead_s(doubts) + static_cast<std::int32_t>(reference_offset_ns_ / kSecond)};
    if (has_gps()) {
        if (const std::optional<Bytes> gps_scale_and_leaps = ask(command_id::kUtcInformation, 2)) {
            scale.lead_s += (*gps_scale_and_leaps)[0] != 0 ? (*gps_scale_and_leaps)[1] : 0;
        } else {
            doubts.emplace_back(
                "the card does not answer request 0x18, for whether it shows GPS time, so its time is taken as UTC and "
                "may be seconds out");
        }
    }
    time_scale_ = scale;
    transport_->share_time_scale(scale, mailbox_.year_offset());
    const std::lock_guard lock(doubts_mutex_);
    time_scale_doubts_ = std::move(doubts);
}

std::int64_t Card::time_bus_read() noexcept {
    std::array<std::int64_t, 9> times_ns{};
    for (std::int64_t& time_ns : times_ns) {
        const std::int64_t began_ns = transport_->clock().raw_ns();
        transport_->read(Register::kControl);
        time_ns = transport_->clock().raw_ns() - began_ns;
    }
    std::ranges::sort(times_ns);
    return times_ns[times_ns.size() / 2];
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

/// A new alarm may set it again at once, but not twice within a period.
bool Card::status_sticks(std::uint32_t source, std::int64_t period_ns) noexcept {
    const auto is_set = [&] {
        const std::uint32_t status = transport_->read(Register::kIntStat);
        return status != kAllOnes && (status & source) != 0;
    };
    if (!is_set()) {
        return false;
    }
    constexpr int kPairs = 8;
    bool too_soon = false;
    for (int pair = 0; pair < kPairs; ++pair) {
        const std::int64_t began_ns = transport_->clock().raw_ns();
        for (int clearing = 0; clearing < 2; ++clearing) {
            transport_->write(Register::kIntStat, source);
            if (!is_set()) {
                return false;
            }
        }
        too_soon = too_soon || transport_->clock().raw_ns() - began_ns < period_ns * 9 / 10;
    }
    return too_soon;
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
