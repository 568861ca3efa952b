// The dual-port RAM and the ACK register: how commands reach the firmware and replies come back.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "driver/model/firmware.hpp"
#include "driver/model/interrupts.hpp"

namespace bc635::model {

inline constexpr std::uint16_t kYearArea = 0x000;
inline constexpr std::uint16_t kGpsArea = 0x002;
inline constexpr std::uint16_t kOutputArea = 0x082;
inline constexpr std::uint16_t kInputArea = 0x102;
inline constexpr std::uint16_t kAreaPointers = 0x7F8;
inline constexpr std::array<std::uint16_t, 4> kAreas{kYearArea, kGpsArea, kOutputArea, kInputArea};

inline constexpr std::uint32_t kAckReceived = 0x01;
inline constexpr std::uint32_t kAckGpsPacket = 0x04;
inline constexpr std::uint32_t kAckSubmit = 0x80;

inline std::uint8_t byte_of_u16(std::uint32_t value, std::uint32_t address) {
    return static_cast<std::uint8_t>(address % 2 == 0 ? value >> 8 : value);
}

class Mailbox {
public:
    Mailbox(const Behaviour& behaviour, const Timekeeper& time, Firmware& firmware, Interrupts& interrupts,
            Tallies& tallies)
        : behaviour_(behaviour), time_(time), firmware_(firmware), interrupts_(interrupts), tallies_(tallies) {}

    [[nodiscard]] std::uint8_t read(std::uint32_t offset) {
        land_write();
        const std::uint32_t address = offset % kRamSize;
        if (address < kGpsArea) {
            return byte_of_u16(time_.shown_year(), address);
        }
        if (address >= kAreaPointers) {
            return behaviour_.dpram_pointers ? byte_of_u16(kAreas[(address - kAreaPointers) / 2], address) : 0;
        }
        return ram_[address];
    }

    void write(std::uint32_t offset, std::uint8_t value) {
        land_write();
        lingering_ = Write{offset % kRamSize, value};
        if (!behaviour_.dpram_writes_linger) {
            land_write();
        }
    }

    [[nodiscard]] std::uint32_t read_ack() const {
        return ack_ | (behaviour_.junk_bits ? ~(kAckReceived | kAckGpsPacket) : 0);
    }

    void write_ack(std::uint32_t value) {
        ack_ &= ~value;
        if ((value & kAckSubmit) != 0) {
            submit();
        }
    }

    /// The reference time at which the firmware next takes a command or delivers a reply.
    [[nodiscard]] std::optional<std::int64_t> next_work_reference_ns() const {
        return earlier(command_due_ns_, reply_due_ns_);
    }

    void work() {
        if (reply_due_ns_ == next_work_reference_ns()) {
            deliver_reply();
        } else {
            take_command();
        }
    }

    /// Keeps the time left on pending work when the reference clock steps.
    void follow_reference_step(std::int64_t step_ns) {
        if (command_due_ns_) {
            *command_due_ns_ += step_ns;
        }
        if (reply_due_ns_) {
            *reply_due_ns_ += step_ns;
        }
    }

    void reset() {
        ram_.fill(0);
        lingering_.reset();
        ack_ = 0;
        command_due_ns_.reset();
        reply_due_ns_.reset();
    }

private:
    static constexpr std::uint32_t kRamSize = 0x800;

    struct Write {
        std::uint32_t address;
        std::uint8_t value;
    };

    const Behaviour& behaviour_;
    const Timekeeper& time_;
    Firmware& firmware_;
    Interrupts& interrupts_;
    Tallies& tallies_;
    std::array<std::uint8_t, kRamSize> ram_{};
    std::uint32_t ack_ = 0;
    std::optional<std::int64_t> command_due_ns_;
    std::optional<std::int64_t> reply_due_ns_;
    Outcome outcome_;  ///< of the last command that had a reply
    std::optional<Write> lingering_;

    void land_write() {
        if (lingering_) {
            ram_[lingering_->address] = lingering_->value;
            lingering_.reset();
        }
    }

    void submit() {
        const std::uint8_t id = ram_[kInputArea];
        ++tallies_.commands[id];
        if (id == kRequest) {
            ++tallies_.requests[ram_[kInputArea + 1]];
        }
        if (id >= kFirstForbidden) {
            ++tallies_.forbidden_commands;
        }
        const bool unanswered = id == kRequest && behaviour_.unanswered_requests[ram_[kInputArea + 1]];
        if (behaviour_.never_acknowledge || behaviour_.unacknowledged_command == id ||
            (unanswered && !behaviour_.unanswered_acknowledged)) {
            command_due_ns_.reset();
        } else {
            command_due_ns_ = time_.reference_ns() + behaviour_.acknowledge_delay_ns;
        }
    }

    // The input area is read only now, so a host that does not wait for the acknowledgement corrupts its command.
    void take_command() {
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

    void deliver_reply() {
        reply_due_ns_.reset();
        if (outcome_.reply) {
            outcome_.reply->copy_to(&ram_[outcome_.from_gps ? kGpsArea : kOutputArea]);
        }
        if (outcome_.from_gps) {
            ack_ |= kAckGpsPacket;
            interrupts_.occur(Source::kGpsPacket);
        }
    }
};

}  // namespace bc635::model
