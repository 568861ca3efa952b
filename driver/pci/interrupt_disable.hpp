#pragma once

#include <cstdint>
#include <optional>

#include "driver/pci/discovery.hpp"

namespace bc635 {

/// DisINTx, the bit of the command register that keeps a PCI 2.3 card off its interrupt line. It is written on its own
/// byte, without a read, so that one call does it. libpci may allocate, which the sampler thread may not.
class InterruptDisable {
public:
    explicit InterruptDisable(const PciCard& card);

    /// Nothing if configuration space cannot be opened for writing, or the card does not answer.
    std::optional<bool> get() const noexcept;
    /// False, with errno set, if the kernel refuses.
    bool set(bool disabled) noexcept;

private:
    std::optional<std::uint8_t> read_byte() const noexcept;

    Fd config_;
    std::uint8_t other_bits_;
};

}  // namespace bc635
