#include "driver/model/registers.hpp"

#include <algorithm>

namespace bc635::model {
namespace {

enum Offset : std::uint32_t {
    kTimeReq = 0x00,
    kEventReq = 0x04,
    kUnlock = 0x08,
    kUnlock2 = 0x0C,
    kControl = 0x10,
    kAck = 0x14,
    kMask = 0x18,
    kIntStat = 0x1C,
    kMinStrobe = 0x20,
    kMajStrobe = 0x24,
    kEvent2Minor = 0x28,
    kEvent2Major = 0x2C,
    kTimeMinor = 0x30,
    kTimeMajor = 0x34,
    kEventMinor = 0x38,
    kEventMajor = 0x3C,
    kUnlock3 = 0x44,
    kEvent3Minor = 0x48,
    kEvent3Major = 0x4C,
};

constexpr std::uint32_t kCaptureHeartbeat = 0x02;
constexpr std::uint32_t kStrobeEnable = 0x10;
constexpr std::uint32_t kStrobeMinorOnly = 0x20;

/// An event input's interrupt source and its bits in CONTROL.
struct EventWiring {
    Source source;
    std::uint32_t lock_enable;
    std::uint32_t sense;
    std::uint32_t enable;
};

constexpr std::array<EventWiring, 3> kEventWiring{{{Source::kEvent, 0x0001, 0x0004, 0x0008},
                                                   {Source::kEvent2, 0x0100, 0x0200, 0x0400},
                                                   {Source::kEvent3, 0x1000, 0x2000, 0x4000}}};

constexpr std::array kAlarms{Source::kHeartbeat, Source::kStrobe, Source::kPps};

// In INTSTAT, on assembly 12083 only.
constexpr std::uint32_t kInputLevels = 0x700;
constexpr std::uint32_t kEventPinLevel = 0x100;

std::uint32_t undefined_minor_bits(bool binary) {
    return binary ? 0xF800'0000 : 0xE800'0000;
}

/// The shown times that equal the strobe registers; nothing if a field is out of range.
std::optional<Recurrence> strobe_matches(TimeWords strobe, bool minor_only, bool binary) {
    const std::int64_t fraction_ns = (strobe.minor_word & 0xF'FFFF) * kMicrosecondNs;
    if (fraction_ns >= kSecondNs) {
        return std::nullopt;
    }
    if (minor_only) {
        return Recurrence{kSecondNs, fraction_ns};
    }
    if (binary) {
        constexpr std::int64_t kComparedSeconds = 1 << 22;
        return Recurrence{kComparedSeconds * kSecondNs, strobe.major_word % kComparedSeconds * kSecondNs + fraction_ns};
    }
    const std::int64_t hour = strobe.major_word >> 16 & 0x1F;
    const std::int64_t minute = strobe.major_word >> 8 & 0x3F;
    const std::int64_t second = strobe.major_word & 0x3F;
    if (hour > 23 || minute > 59 || second > 59) {
        return std::nullopt;
    }
    return Recurrence{kDayNs, hour * kHourNs + minute * kMinuteNs + second * kSecondNs + fraction_ns};
}

}  // namespace

bool Registers::exists(std::uint32_t offset) const {
    const bool v2_only = offset == kUnlock2 || offset == kEvent2Minor || offset == kEvent2Major || offset >= kUnlock3;
    return board_ == Board::kV2 || !v2_only;
}

// These registers act on any access, read or write.
void Registers::touch(std::uint32_t offset) {
    switch (offset) {
        case kTimeReq:
            state_.time = time_.words_at(time_.now_ns());
            break;
        case kEventReq:
            state_.events[0].words = time_.words_at(time_.now_ns());
            break;
        case kUnlock:
            state_.events[0].locked_out = false;
            break;
        case kUnlock2:
            state_.events[1].locked_out = false;
            break;
        case kUnlock3:
            state_.events[2].locked_out = false;
            break;
        default:
            break;
    }
}

std::uint32_t Registers::read(std::uint32_t offset) {
    if (!exists(offset)) {
        return 0;
    }
    switch (offset) {
        case kControl:
            return state_.control;
        case kAck:
            return mailbox_.read_ack();
        case kMask:
            return interrupts_.mask();
        case kIntStat:
            return read_intstat();
        case kMinStrobe:
            return behaviour_.strobe_reads_back ? state_.strobe.minor_word : 0;
        case kMajStrobe:
            return behaviour_.strobe_reads_back ? state_.strobe.major_word : 0;
        case kTimeMinor:
            return read_minor(state_.time);
        case kTimeMajor:
            return state_.time.major_word;
        case kEventMinor:
            return read_minor(state_.events[0].words);
        case kEventMajor:
            return state_.events[0].words.major_word;
        case kEvent2Minor:
            return read_minor(state_.events[1].words);
        case kEvent2Major:
            return state_.events[1].words.major_word;
        case kEvent3Minor:
            return read_minor(state_.events[2].words);
        case kEvent3Major:
            return state_.events[2].words.major_word;
        default:
            touch(offset);
            return 0;
    }
}

std::uint32_t Registers::read_minor(const TimeWords& words) const {
    return words.minor_word | (behaviour_.junk_bits ? undefined_minor_bits(settings_.binary_format) : 0);
}

std::uint32_t Registers::read_intstat() const {
    const std::uint32_t levels = board_ == Board::kV1Assembly12083 ? kInputLevels : 0;
    return interrupts_.status() | (state_.event_pin_high ? levels & kEventPinLevel : 0) |
           (behaviour_.junk_bits ? ~(interrupts_.sources() | levels) : 0);
}

void Registers::write(std::uint32_t offset, std::uint32_t value) {
    switch (offset) {
        case kControl:
            write_control(value);
            break;
        case kAck:
            mailbox_.write_ack(value);
            break;
        case kMask:
            interrupts_.set_mask(value);
            break;
        case kIntStat:
            interrupts_.clear(value);
            break;
        case kMinStrobe:
            write_strobe(state_.strobe.minor_word, value);
            break;
        case kMajStrobe:
            write_strobe(state_.strobe.major_word, value);
            break;
        default:
            touch(offset);
    }
}

void Registers::write_control(std::uint32_t value) {
    if (((value ^ state_.control) & (kStrobeEnable | kStrobeMinorOnly)) != 0) {
        state_.strobe_set_reference_ns = time_.reference_ns();
    }
    state_.control = value & (board_ == Board::kV2 ? 0x77FF : 0xFF);
}

void Registers::write_strobe(std::uint32_t& word, std::uint32_t value) {
    word = value;
    state_.strobe_set_reference_ns = time_.reference_ns();
    if (behaviour_.false_strobe_on_write && control(kStrobeEnable)) {
        interrupts_.occur(Source::kStrobe);
    }
}

void Registers::inject_event(Edge edge, EventInput input) {
    const auto index = static_cast<std::size_t>(input);
    if (index >= (board_ == Board::kV2 ? kEventWiring.size() : 1)) {
        return;
    }
    if (input == EventInput::kFirst) {
        state_.event_pin_high = edge == Edge::kRising;
    }
    const bool set_means_rising = (board_ == Board::kV1Assembly12043) != behaviour_.event_sense_inverted;
    const Edge sensed = control(kEventWiring[index].sense) == set_means_rising ? Edge::kRising : Edge::kFalling;
    if (edge != sensed) {
        return;
    }
    interrupts_.occur(kEventWiring[index].source);
    if (input != EventInput::kFirst || !control(kCaptureHeartbeat)) {
        capture(index, time_.now_ns());
    }
}

void Registers::capture(std::size_t input, std::int64_t time_ns) {
    Capture& event = state_.events[input];
    const bool locking = control(kEventWiring[input].lock_enable);
    if (control(kEventWiring[input].enable) && !(locking && event.locked_out)) {
        event = {time_.words_at(time_ns), locking};
    }
}

std::optional<Recurrence> Registers::alarm(Source source) const {
    std::optional<Recurrence> due;
    std::int64_t delay_ns = behaviour_.alarm_delay_ns;
    if (source == Source::kPps) {
        due = Recurrence{kSecondNs, 0};
    } else if (source == Source::kHeartbeat) {
        due = time_.heartbeat(behaviour_.heartbeat_edge);
    } else if (control(kStrobeEnable) || behaviour_.strobe_status_while_disabled) {
        due = strobe_matches(state_.strobe, control(kStrobeMinorOnly), settings_.binary_format);
        delay_ns -= time_.shift_ns();
    }
    return due ? std::optional(due->later_by(delay_ns)) : std::nullopt;
}

// A delay must not let the strobe match a time that had already passed when it was set.
std::int64_t Registers::alarm_start_ns(Source source, std::int64_t after_ns) const {
    const std::optional<std::int64_t>& set_ns = state_.strobe_set_reference_ns;
    if (source != Source::kStrobe || !set_ns || time_.clock().time_at(*set_ns) > after_ns) {
        return after_ns;
    }
    return std::max(after_ns, time_.clock().time_at(*set_ns) + behaviour_.alarm_delay_ns);
}

void Registers::pass_time(std::int64_t after_ns, std::int64_t until_ns) {
    for (const Source source : kAlarms) {
        if (const std::optional<Recurrence> due = alarm(source)) {
            interrupts_.occur(source, due->count(alarm_start_ns(source, after_ns), until_ns));
        }
    }
    const std::optional<Recurrence> edges = control(kCaptureHeartbeat) ? time_.heartbeat(Edge::kRising) : std::nullopt;
    if (edges && edges->count(after_ns, until_ns) > 0) {
        capture(0, control(kEventWiring[0].lock_enable) ? edges->first_after(after_ns) : edges->last_until(until_ns));
    }
}

std::optional<std::int64_t> Registers::next_alarm_ns() const {
    std::optional<std::int64_t> next_ns;
    for (const Source source : kAlarms) {
        const std::optional<Recurrence> due = alarm(source);
        if (due && (interrupts_.armed() & Interrupts::bit(source)) != 0) {
            next_ns = earlier(next_ns, due->first_after(alarm_start_ns(source, time_.now_ns())));
        }
    }
    return next_ns;
}

}  // namespace bc635::model
