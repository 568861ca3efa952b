// The card model on a PCI bus, on the host's clock.
#pragma once

#include <cstdint>
#include <ctime>
#include <optional>

#include "driver/model/card_model.hpp"
#include "tests/guest/card/config_space.hpp"
#include "tests/guest/card/wire.hpp"

namespace bc635::guest {

std::int64_t host_time_ns();
timespec to_timespec(std::int64_t ns);

struct BusTallies {
    std::uint64_t config_accesses = 0;
    std::uint64_t resets = 0;
    std::uint64_t interrupted_reads = 0;
};

class Device {
public:
    Device(const model::Options& options, bool disintx, Wire& wire)
        : card_(host_time_ns, options), config_(options.hardware.board, disintx), wire_(wire) {}

    std::uint32_t read_config(std::uint32_t offset, std::uint32_t width);
    void write_config(std::uint32_t offset, std::uint32_t width, std::uint32_t value);
    std::uint64_t read_memory(std::uint64_t address, std::uint32_t width);
    void write_memory(std::uint64_t address, std::uint32_t width, std::uint64_t value);
    void reset();

    /// Brings the wire to the card's level.
    void drive_wire();
    /// The host's time at which `drive_wire` is next needed, if the card is left alone.
    std::optional<std::int64_t> next_rise_ns();

    /// Whether to hold each read of TIME0 until the next interrupt, when the latch was not in answer to one.
    void interrupt_inside_reads(bool on) { interrupt_inside_reads_ = on; }

    model::CardModel& card() { return card_; }
    [[nodiscard]] const BusTallies& tallies() const { return tallies_; }

private:
    model::CardModel card_;
    ConfigSpace config_;
    Wire& wire_;
    BusTallies tallies_;
    bool line_ = false;  ///< the card's own, before DisINTx, when the wire was last driven
    bool interrupt_inside_reads_ = false;
    bool latched_while_quiet_ = false;

    void note_register_access(std::uint32_t offset);
    void wait_for_interrupt();
};

}  // namespace bc635::guest
