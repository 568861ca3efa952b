// What changes a card's PCI state. The caller holds the card's lock.
#pragma once

#include <string_view>

#include "driver/pci/discovery.hpp"

namespace bc635 {

/// Settles `can_mask` by flipping DisINTx and flipping it back, as the kernel does at boot, and `irq` by enabling a
/// card without a driver for a moment. Without root, or under lockdown, the card comes back as it was given.
PciCard probe_card(PciCard card, const SystemRoots& roots = {});

/// Hands the card to the driver of a source, to no driver ("none"), or to the kernel's choice ("default"), and returns
/// it as it is then. Throws Error, after giving the card back to the driver that had it.
PciCard bind_card(const PciCard& card, std::string_view target, const SystemRoots& roots = {});

}  // namespace bc635
