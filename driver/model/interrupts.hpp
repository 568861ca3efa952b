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

    [[nodiscard]] bool line() const {
        return connected() && (behaviour_.line_needs_fresh_edge ? fresh_ : status_ & mask_) != 0;
    }

    /// The sources whose next occurrence would raise the line.
    [[nodiscard]] std::uint32_t armed() const { return connected() ? mask_ & ~status_ & ~dead() : 0; }

    static constexpr std::uint32_t bit(Source source) { return 1U << static_cast<unsigned>(source); }

    void occur(Source source, std::uint64_t times = 1) {
        SourceTally& tally = tallies_.sources[static_cast<std::size_t>(source)];
        tally.occurrences += times;
        if (times == 0 || ((status_ | dead()) & bit(source)) != 0) {
            return;
        }
        const bool unmasked = (mask_ & bit(source)) != 0;
        if (unmasked) {
            fresh_ |= bit(source);
            ++tally.raises;
        }
        if (unmasked || behaviour_.status_sets_while_masked) {
            status_ |= bit(source);
        }
    }

    void set_mask(std::uint32_t mask) {
        mask_ = mask & sources_;
        fresh_ &= mask_;
    }

    void clear(std::uint32_t bits) {
        bits &= ~std::uint32_t{behaviour_.stuck_sources};
        for (std::size_t source = 0; source < kSourceCount; ++source) {
            tallies_.sources[source].acknowledgements += (bits & status_) >> source & 1;
        }
        status_ &= ~bits;
        fresh_ &= ~bits;
    }

    void reset() { mask_ = status_ = fresh_ = 0; }

private:
    std::uint32_t sources_;
    const Behaviour& behaviour_;
    Tallies& tallies_;
    std::uint32_t mask_ = 0;
    std::uint32_t status_ = 0;
    std::uint32_t fresh_ = 0;  ///< pending bits that have been unmasked ever since they set

    [[nodiscard]] std::uint32_t dead() const { return behaviour_.dead_sources; }
    [[nodiscard]] bool connected() const { return !behaviour_.interrupts_stopped && !behaviour_.all_ones; }
};

}  // namespace bc635::model
