#pragma once

#include "driver/pci/discovery.hpp"
#include "engine/system/served_line.hpp"

namespace bc635 {

/// The interrupt line of a card that is open, and has one.
class IrqLine : public ServedLine {
public:
    IrqLine(const PciCard& card, SystemRoots roots, std::function<std::uint64_t()> own_interrupts)
        : ServedLine(card.irq.value_or(0), irq_handler_name(card), std::move(roots), std::move(own_interrupts)) {}
};

}  // namespace bc635
