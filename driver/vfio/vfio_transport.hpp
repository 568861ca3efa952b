#pragma once

#include <memory>

#include "driver/pci/discovery.hpp"
#include "driver/transport/transport.hpp"

namespace bc635 {

/// The card through vfio-pci. Throws Error.
std::unique_ptr<Transport> open_vfio_transport(const PciCard& card, const SystemRoots& roots);

}  // namespace bc635
