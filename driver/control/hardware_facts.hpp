// What the self-test's report says of the card and its host without judging it, for whoever reads it far from both.
#pragma once

#include <bc635/value.hpp>

#include "driver/card/transport.hpp"
#include "driver/pci/discovery.hpp"

namespace bc635 {

/// The kernel and the processor, without the host's name.
Value machine_facts();
/// With the configuration space in hexadecimal, of which only root may read more than 64 bytes.
Value pci_facts(const PciCard& card);
/// Those that a read leaves alone, and one latch of the time, in hexadecimal.
Value read_registers(Transport& transport);

}  // namespace bc635
