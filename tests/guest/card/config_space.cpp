#include "tests/guest/card/config_space.hpp"

namespace bc635::guest {
namespace {

// Indexes of the header's words.
constexpr std::size_t kIds = 0, kCommand = 1, kClassAndRevision = 2, kBar0 = 4, kSubsystem = 11, kInterrupt = 15;

constexpr std::uint32_t kDecodeAndMaster = 0x7;
constexpr std::uint32_t kInterruptDisable = 1U << 10;
constexpr std::uint32_t kInterruptStatus = 1U << 19;
constexpr std::uint32_t kPortBar = 1;

std::uint32_t lanes(std::uint32_t width) {
    return width >= 4 ? ~0U : (1U << (8 * width)) - 1;
}

}  // namespace

ConfigSpace::ConfigSpace(model::Board board, bool disintx)
    : disintx_(disintx), registers_bar_(board == model::Board::kV2 ? kBar0 + 2 : kBar0) {
    const bool v2 = board == model::Board::kV2;
    header_[kIds].value = 0x4013'12E2;
    header_[kCommand].writable = kDecodeAndMaster | (disintx ? kInterruptDisable : 0);
    header_[kClassAndRevision].value = v2 ? 0x1180'0020 : 0x1180'0012;
    // QEMU's own subsystem ID, by which the driver knows to mark its results as simulated.
    header_[kSubsystem].value = 0x1100'1AF4;
    header_[kInterrupt] = {.value = 0x0100, .writable = 0xFF};

    const std::uint32_t size = v2 ? 2048 : 4096;
    header_[registers_bar_].writable = header_[registers_bar_ + 1].writable = ~(size - 1);
    if (v2) {
        header_[kBar0 + 1] = {.value = kPortBar, .writable = ~127U};
    }
}

std::uint32_t ConfigSpace::read(std::uint32_t offset, std::uint32_t width, bool interrupt_pending) const {
    const std::size_t index = offset / 4;
    std::uint32_t word = index < header_.size() ? header_[index].value : 0;
    if (index == kCommand && disintx_ && interrupt_pending) {
        word |= kInterruptStatus;
    }
    return (word >> (8 * (offset % 4))) & lanes(width);
}

void ConfigSpace::write(std::uint32_t offset, std::uint32_t width, std::uint32_t value) {
    if (offset / 4 < header_.size()) {
        Word& word = header_[offset / 4];
        const std::uint32_t shift = 8 * (offset % 4);
        const std::uint32_t changed = word.writable & (lanes(width) << shift);
        word.value = (word.value & ~changed) | ((value << shift) & changed);
    }
}

bool ConfigSpace::interrupt_disabled() const {
    return (header_[kCommand].value & kInterruptDisable) != 0;
}

std::optional<Place> ConfigSpace::decode(std::uint64_t address) const {
    for (const Region region : {Region::kRegisters, Region::kDpram}) {
        const Word& bar = header_[registers_bar_ + static_cast<std::size_t>(region)];
        const std::uint64_t offset = address - bar.value;
        if (offset <= ~bar.writable) {
            return Place{region, static_cast<std::uint32_t>(offset)};
        }
    }
    return std::nullopt;
}

}  // namespace bc635::guest
