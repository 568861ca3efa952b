#include "driver/model/interrupts.hpp"

namespace bc635::model {

bool Interrupts::line() const {
    return connected() && (behaviour_.line_needs_fresh_edge ? fresh_ : status_ & mask_) != 0;
}

std::uint32_t Interrupts::armed() const {
    return connected() ? mask_ & ~status_ : 0;
}

void Interrupts::occur(Source source, std::uint64_t times) {
    SourceTally& tally = tallies_.sources[static_cast<std::size_t>(source)];
    tally.occurrences += times;
    if (times == 0 || (status_ & bit(source)) != 0) {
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

void Interrupts::set_mask(std::uint32_t mask) {
    mask_ = mask & sources_;
    fresh_ &= mask_;
}

void Interrupts::clear(std::uint32_t bits) {
    for (std::size_t source = 0; source < kSourceCount; ++source) {
        tallies_.sources[source].acknowledgements += (bits & status_) >> source & 1;
    }
    status_ &= ~bits;
    fresh_ &= ~bits;
}

}  // namespace bc635::model
