// The dual-port RAM and the ACK register: how commands reach the firmware and replies come back.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "driver/model/firmware.hpp"
#include "driver/model/interrupts.hpp"

namespace bc635::model {

class Mailbox {
public:
    Mailbox(const Behaviour& behaviour, const Timekeeper& time, Firmware& firmware, Interrupts& interrupts,
            Tallies& tallies)
        : behaviour_(behaviour), time_(time), firmware_(firmware), interrupts_(interrupts), tallies_(tallies) {}

    [[nodiscard]] std::uint8_t read(std::uint32_t offset) const;
    void write(std::uint32_t offset, std::uint8_t value) { ram_[offset % kRamSize] = value; }

    [[nodiscard]] std::uint32_t read_ack() const;
    void write_ack(std::uint32_t value);

    /// The reference time at which the firmware next takes a command or delivers a reply.
    [[nodiscard]] std::optional<std::int64_t> next_work_reference_ns() const;
    void work();

    /// Keeps the time left on pending work when the reference clock steps.
    void follow_reference_step(std::int64_t step_ns);
    void reset();

private:
    static constexpr std::uint32_t kRamSize = 0x800;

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

    void submit();
    void take_command();
    void deliver_reply();
};

}  // namespace bc635::model
