#pragma once

#include <memory>

#include "driver/card/transport.hpp"
#include "driver/pci/discovery.hpp"

namespace bc635 {

/// A card that uio_bc635 holds. It needs /dev/uioN and nothing else. Throws Error.
std::unique_ptr<Transport> open_uio_transport(const PciCard& card, const SystemRoots& roots = {});

}  // namespace bc635
