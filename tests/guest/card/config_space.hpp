// The card's PCI configuration space.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "driver/model/options.hpp"

namespace bc635::guest {

enum class Region : std::uint8_t { kRegisters, kDpram };

struct Place {
    Region region;
    std::uint32_t offset;
};

class ConfigSpace {
public:
    ConfigSpace(model::Board board, bool disintx);

    [[nodiscard]] std::uint32_t read(std::uint32_t offset, std::uint32_t width, bool interrupt_pending) const;
    void write(std::uint32_t offset, std::uint32_t width, std::uint32_t value);

    [[nodiscard]] bool interrupt_disabled() const;

    /// What a memory address on the bus belongs to.
    [[nodiscard]] std::optional<Place> decode(std::uint64_t address) const;

private:
    struct Word {
        std::uint32_t value = 0;
        std::uint32_t writable = 0;
    };

    std::array<Word, 16> header_{};
    bool disintx_;
    std::size_t registers_bar_;  ///< an index into the header; the dual-port RAM's BAR is the next
};

}  // namespace bc635::guest
