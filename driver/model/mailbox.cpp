#include "driver/model/mailbox.hpp"

namespace bc635::model {
namespace {

constexpr std::uint16_t kYearArea = 0x000;
constexpr std::uint16_t kGpsArea = 0x002;
constexpr std::uint16_t kOutputArea = 0x082;
constexpr std::uint16_t kInputArea = 0x102;
constexpr std::uint16_t kAreaPointers = 0x7F8;
constexpr std::array<std::uint16_t, 4> kAreas{kYearArea, kGpsArea, kOutputArea, kInputArea};

constexpr std::uint32_t kAckReceived = 0x01;
constexpr std::uint32_t kAckGpsPacket = 0x04;
constexpr std::uint32_t kAckSubmit = 0x80;

std::uint8_t byte_of_u16(std::uint32_t value, std::uint32_t address) {
    return static_cast<std::uint8_t>(address % 2 == 0 ? value >> 8 : value);
}

}  // namespace

std::uint8_t Mailbox::read(std::uint32_t offset) const {
    const std::uint32_t address = offset % kRamSize;
    if (address < kGpsArea) {
        return byte_of_u16(time_.shown_year(), address);
    }
    if (address >= kAreaPointers) {
        return behaviour_.dpram_pointers ? byte_of_u16(kAreas[(address - kAreaPointers) / 2], address) : 0;
    }
    return ram_[address];
}

std::uint32_t Mailbox::read_ack() const {
    return ack_ | (behaviour_.junk_bits ? ~(kAckReceived | kAckGpsPacket) : 0);
}

void Mailbox::write_ack(std::uint32_t value) {
    ack_ &= ~value;
    if ((value & kAckSubmit) != 0) {
        submit();
    }
}

void Mailbox::submit() {
    const std::uint8_t id = ram_[kInputArea];
    ++tallies_.commands[id];
    if (id == kRequest) {
        ++tallies_.requests[ram_[kInputArea + 1]];
    }
    if (id >= kFirstForbidden) {
        ++tallies_.forbidden_commands;
    }
    if (behaviour_.never_acknowledge || behaviour_.unacknowledged_command == id) {
        command_due_ns_.reset();
    } else {
        command_due_ns_ = time_.reference_ns() + behaviour_.acknowledge_delay_ns;
    }
}

std::optional<std::int64_t> Mailbox::next_work_reference_ns() const {
    return earlier(command_due_ns_, reply_due_ns_);
}

void Mailbox::work() {
    if (reply_due_ns_ == next_work_reference_ns()) {
        deliver_reply();
    } else {
        take_command();
    }
}

// The input area is read only now, so a host that does not wait for the acknowledgement corrupts its command.
void Mailbox::take_command() {
    command_due_ns_.reset();
    const Outcome outcome = firmware_.execute(PacketReader(std::span(ram_).subspan(kInputArea, kAreaSize)));
    if (!outcome.accepted) {
        ++tallies_.rejected_commands;
    }
    if (ram_[kInputArea] != kSoftwareReset || behaviour_.reset_acknowledged) {
        ack_ |= kAckReceived;
    }
    if (outcome.reply) {
        outcome_ = outcome;
        reply_due_ns_ = time_.reference_ns() + behaviour_.response_delay_ns;
    }
}

void Mailbox::deliver_reply() {
    reply_due_ns_.reset();
    if (outcome_.reply) {
        outcome_.reply->copy_to(&ram_[outcome_.from_gps ? kGpsArea : kOutputArea]);
    }
    if (outcome_.from_gps) {
        ack_ |= kAckGpsPacket;
        interrupts_.occur(Source::kGpsPacket);
    }
}

void Mailbox::follow_reference_step(std::int64_t step_ns) {
    if (command_due_ns_) {
        *command_due_ns_ += step_ns;
    }
    if (reply_due_ns_) {
        *reply_due_ns_ += step_ns;
    }
}

void Mailbox::reset() {
    ram_.fill(0);
    ack_ = 0;
    command_due_ns_.reset();
    reply_due_ns_.reset();
}

}  // namespace bc635::model
