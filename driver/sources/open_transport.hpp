#pragma once

#include <memory>
#include <string_view>

#include "driver/card/transport.hpp"
#include "driver/pci/discovery.hpp"
#include "engine/measure/options.hpp"

namespace bc635 {

/// The source that the options ask for, with `auto` going by the card's driver; empty if none fits that driver.
std::string_view source_to_use(const MeasureOptions& options, const PciCard& card) noexcept;

/// Takes the card that `source` and `device` name, `sim` included, and owns it until the transport is destroyed.
/// `auto` goes by the driver that holds the card, and is `poll` if none does. Whoever keeps the transport for long
/// calls its `maintain` every second or so. Throws Error, saying why the card cannot be used or who has it.
std::unique_ptr<Transport> open_card_transport(const MeasureOptions& options, const SystemRoots& roots = {});

}  // namespace bc635
