#pragma once

#include "driver/card/transport.hpp"
#include "engine/sources/source_type.hpp"

namespace bc635 {

/// What the PCI card and the simulated one have in common: all but the way to the card.
class CardType : public SourceType {
public:
    explicit CardType(SourceTraits own);

    void check(const MeasureOptions& options) const override;
    std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& roots) const override;
    std::unique_ptr<ClockFeed> open_clock(const MeasureOptions& options) const override;

    /// Owns the card until the transport is destroyed. Whoever keeps that for long calls its `maintain` every second
    /// or so. Throws Error, saying why the card cannot be used or who has it.
    virtual std::unique_ptr<Transport> open_transport(const MeasureOptions& options,
                                                      const SystemRoots& roots) const = 0;
};

const CardType& pci_card_type();
const CardType& simulated_card_type();

/// Lockdown, and each card's sources, interrupt line and IOMMU group. It watches each line for a second.
std::vector<Diagnosis> examine_cards(const SystemRoots& roots = {});

/// For the commands that are about a card, where `auto` means the PCI card.
const CardType& card_type(std::string_view source);
std::unique_ptr<Transport> open_card_transport(const MeasureOptions& options, const SystemRoots& roots = {});

}  // namespace bc635
