#pragma once

#include <memory>

#include "driver/card/transport.hpp"
#include "driver/pci/discovery.hpp"

namespace bc635 {

/// The card through vfio-pci. Throws Error.
std::unique_ptr<Transport> open_vfio_transport(const PciCard& card, const SystemRoots& roots);

}  // namespace bc635
