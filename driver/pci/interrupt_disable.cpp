#include "driver/pci/interrupt_disable.hpp"

#include <fcntl.h>
#include <unistd.h>

namespace bc635 {
namespace {

constexpr off_t kCommandHighByte = 5;
constexpr std::uint8_t kDisableBit = 0x04;

}  // namespace

InterruptDisable::InterruptDisable(const PciCard& card)
    : config_(open_file(card.folder / "config", O_RDWR)), other_bits_(read_byte().value_or(0) & ~kDisableBit) {}

std::optional<std::uint8_t> InterruptDisable::read_byte() const noexcept {
    std::uint8_t byte = 0;
    return pread(config_.get(), &byte, 1, kCommandHighByte) == 1 && byte != 0xFF ? std::optional(byte) : std::nullopt;
}

std::optional<bool> InterruptDisable::get() const noexcept {
    const std::optional<std::uint8_t> byte = read_byte();
    return byte ? std::optional((*byte & kDisableBit) != 0) : std::nullopt;
}

bool InterruptDisable::set(bool disabled) noexcept {
    const std::uint8_t byte = other_bits_ | (disabled ? kDisableBit : 0);
    return pwrite(config_.get(), &byte, 1, kCommandHighByte) == 1;
}

}  // namespace bc635
