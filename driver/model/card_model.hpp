// A register-level bc635PCI or bc637PCI. It shares no code with the driver, so each checks the other.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "driver/model/options.hpp"
#include "driver/model/tallies.hpp"

namespace bc635::model {

/// True UTC, in nanoseconds since 1970. Must not throw. If it steps back, the card jumps with it.
using ReferenceClock = std::function<std::int64_t()>;

/// The event inputs. Only V2 has the second and third.
enum class EventInput : std::uint8_t { kFirst, kSecond, kThird };

/// Passive and single-threaded: callers serialise. Only the constructor allocates or throws. Every non-const call
/// reads the reference clock once and catches up with it in constant time, however long it has been.
class CardModel {
public:
    explicit CardModel(ReferenceClock reference, const Options& options = {});
    ~CardModel();
    CardModel(const CardModel&) = delete;
    CardModel& operator=(const CardModel&) = delete;

    /// Offsets are bytes into the register BAR. Reserved and unaligned ones read 0 and ignore writes.
    std::uint32_t read_register(std::uint32_t offset) noexcept;
    void write_register(std::uint32_t offset, std::uint32_t value) noexcept;

    /// Offsets are bytes into the dual-port RAM's BAR, in which the 2 KiB repeat.
    std::uint8_t read_dpram(std::uint32_t offset) noexcept;
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept;

    /// Whether INTx is asserted now.
    bool interrupt_line() noexcept;

    /// The reference time at which the line next rises if the card is left alone: now if it is already high, nothing
    /// if it never will. While a command, a time setting or a leap second is pending the answer can be early, never
    /// late, so check the line on waking. Ask again after any write or other change.
    std::optional<std::int64_t> next_interrupt_ns() noexcept;

    /// The card's own idea of UTC at a reference time, in ns, by its clock as of the last non-const call. It follows
    /// offset, drift, jumps, leaps and the time and year that were set, but not the shifts below.
    [[nodiscard]] std::int64_t card_time_ns(std::int64_t reference_ns) const noexcept;

    /// How far the registers lead card_time_ns(): local offset, daylight saving, GPS time scale and 1024-week fault.
    [[nodiscard]] std::int64_t register_shift_ns() const noexcept;

    /// A PCI reset: clears the registers and the RAM and restores the first settings. Time, year and tallies stay.
    void hardware_reset() noexcept;

    /// An edge on an event input, now. The card reacts only to the edge that EVSENSE selects.
    void inject_event(Edge edge = Edge::kRising, EventInput input = EventInput::kFirst) noexcept;

    /// Steps the card's time, either way. Alarms that are skipped do not fire; those that come round again do.
    /// All steps together are limited to 140 years.
    void jump(std::int64_t step_ns) noexcept;

    [[nodiscard]] const Behaviour& behaviour() const noexcept;
    /// Takes effect from now on.
    void set_behaviour(const Behaviour& behaviour) noexcept;

    [[nodiscard]] const Hardware& hardware() const noexcept;
    const Settings& settings() noexcept;
    const Tallies& tallies() noexcept;

private:
    class Card;
    ReferenceClock reference_;
    std::unique_ptr<Card> card_;

    Card& caught_up() noexcept;
};

}  // namespace bc635::model
