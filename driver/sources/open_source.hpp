#pragma once

#include <memory>
#include <optional>

#include "driver/pci/discovery.hpp"
#include "engine/measure/options.hpp"
#include "engine/measure/source.hpp"

namespace bc635 {

/// The PCI card that the options name; nothing for the host's timer and the simulated card. Throws Error.
std::optional<PciCard> card_to_use(const MeasureOptions& options, const SystemRoots& roots = {});

/// Opens the source that the options name, ready to give alarms. Throws Error, saying why it cannot be used.
std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options, const SystemRoots& roots = {});

}  // namespace bc635
