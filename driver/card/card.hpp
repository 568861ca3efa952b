#pragma once

#include <atomic>
#include <bitset>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "driver/card/mailbox.hpp"
#include "driver/card/time_format.hpp"
#include "driver/card/transport.hpp"

namespace bc635 {

/// The periodic output. Its period is n1 x n2 microseconds, of which it is low for the last n1.
struct Heartbeat {
    bool synchronised = false;  ///< Its rising edge is aligned with the 1PPS.
    std::uint16_t n1 = 0;
    std::uint16_t n2 = 0;

    std::int64_t period_ns() const noexcept { return std::int64_t{n1} * n2 * 1000; }
    bool operator==(const Heartbeat&) const = default;
};

/// A register whose bits belong to different threads. Changing some costs one write, no read and no lock.
class SharedRegister {
public:
    SharedRegister(Transport& transport, Register which) noexcept;

    std::uint32_t value() const noexcept { return value_.load(); }
    /// Gives the bits in `field` the values that they have in `bits`.
    void assign(std::uint32_t field, std::uint32_t bits) noexcept;

private:
    Transport& transport_;
    Register which_;
    std::atomic<std::uint32_t> value_;
};

/// One card, by any transport. Opening it changes nothing on it. What is `noexcept` is safe in the sampler thread;
/// the rest goes through the mailbox, is for the owner's thread, and throws Error.
class Card {
public:
    /// The offset is how far the card's reference leads UTC, in whole seconds. Every time has it taken off.
    explicit Card(std::unique_ptr<Transport> transport, std::int64_t reference_offset_ns = 0);

    Transport& transport() noexcept { return *transport_; }
    Mailbox& mailbox() noexcept { return mailbox_; }
    SharedRegister& control() noexcept { return control_; }

    /// "BC635PCI", or "BC637PCI" with a GPS receiver; "card of unknown model" if it does not say.
    const std::string& model() const noexcept { return model_; }
    bool has_gps() const noexcept { return has_gps_; }
    bool is_v2() const noexcept { return transport_->info().generation == Generation::kV2; }

    std::int64_t reference_offset_ns() const noexcept { return reference_offset_ns_; }
    TimeScale time_scale() const noexcept { return time_scale_.load(); }
    /// Reads the format and the offsets again. Call it after changing one.
    void refresh_time_scale();
    /// Where bringing the card's time to UTC rests on a guess. It never waits for the firmware.
    std::vector<std::string> time_scale_doubts() const {
        const std::lock_guard lock(doubts_mutex_);
        return time_scale_doubts_;
    }

    /// Whether it left this request unanswered at its opening. It is then not asked again.
    bool leaves_unanswered(std::uint8_t id) const noexcept { return unanswered_[id]; }
    /// What one read of a register takes.
    std::int64_t time_bus_read() noexcept;

    Heartbeat heartbeat();
    void set_heartbeat(Heartbeat heartbeat);

    /// `source` is one of `interrupt_bit`. Each forgets the source's alarms so far.
    void enable_interrupt(std::uint32_t source) noexcept;
    void disable_interrupt(std::uint32_t source) noexcept;
    /// Whether the source's status stays set when it is cleared, which it tries if it is set. Alarms may come this
    /// often.
    bool status_sticks(std::uint32_t source, std::int64_t period_ns) noexcept;

    /// The strobe fires once, if the card's clock has yet to reach this time.
    void arm_strobe(std::int64_t unix_ns) noexcept;
    void disarm_strobe() noexcept;

private:
    std::optional<Bytes> ask(std::uint8_t id, std::size_t length);
    TimeFormat read_format(std::vector<std::string>& doubts);
    std::int32_t read_local_lead_s(std::vector<std::string>& doubts);

    std::unique_ptr<Transport> transport_;
    Mailbox mailbox_;
    SharedRegister control_;
    SharedRegister mask_;
    std::int64_t reference_offset_ns_;
    bool open_ = false;
    std::bitset<256> unanswered_;
    std::string model_;
    bool has_gps_ = false;
    bool format_is_guessed_ = false;
    std::atomic<TimeScale> time_scale_;
    mutable std::mutex doubts_mutex_;
    std::vector<std::string> time_scale_doubts_;
};

}  // namespace bc635
