// The transports to a card on the PCI bus. Each throws Error.
#pragma once

#include <memory>

#include "driver/pci/discovery.hpp"

namespace bc635 {

/// A card that uio_bc635 holds. It needs /dev/uioN and nothing else.
std::unique_ptr<Transport> open_uio_transport(const PciCard& card, const SystemRoots& roots);
std::unique_ptr<Transport> open_vfio_transport(const PciCard& card, const SystemRoots& roots);
std::unique_ptr<Transport> open_uio_generic_transport(const PciCard& card, const SystemRoots& roots);
/// No interrupt: the sampler watches the card's status around each due time.
std::unique_ptr<Transport> open_poll_transport(const PciCard& card, const SystemRoots& roots);

}  // namespace bc635
