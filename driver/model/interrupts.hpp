// MASK, INTSTAT and the interrupt line.
#pragma once

#include <cstdint>

#include "driver/model/options.hpp"
#include "driver/model/tallies.hpp"

namespace bc635::model {

class Interrupts {
public:
    Interrupts(Board board, const Behaviour& behaviour, Tallies& tallies)
        : sources_(board == Board::kV2 ? 0x7F : 0x1F), behaviour_(behaviour), tallies_(tallies) {}

    /// The bits that this board has.
    [[nodiscard]] std::uint32_t sources() const { return sources_; }
    [[nodiscard]] std::uint32_t mask() const { return mask_; }
    [[nodiscard]] std::uint32_t status() const { return status_; }
    [[nodiscard]] bool line() const;

    /// The sources whose next occurrence would raise the line.
    [[nodiscard]] std::uint32_t armed() const;

    static constexpr std::uint32_t bit(Source source) { return 1U << static_cast<unsigned>(source); }

    void occur(Source source, std::uint64_t times = 1);
    void set_mask(std::uint32_t mask);
    void clear(std::uint32_t bits);
    void reset() { mask_ = status_ = fresh_ = 0; }

private:
    std::uint32_t sources_;
    const Behaviour& behaviour_;
    Tallies& tallies_;
    std::uint32_t mask_ = 0;
    std::uint32_t status_ = 0;
    std::uint32_t fresh_ = 0;  ///< pending bits that have been unmasked ever since they set

    [[nodiscard]] bool connected() const { return !behaviour_.interrupts_stopped && !behaviour_.all_ones; }
};

}  // namespace bc635::model
