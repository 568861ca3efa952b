// The sources that bc635ctl and bc635d have, in the order of the help and of `auto`.
#include "engine/sources/registry.hpp"

/// Declares the function too, so that a source needs no header.
#define BC635_SOURCE(add)   \
    void add(SourceTypes&); \
    add(types)

namespace bc635 {

SourceTypes list_sources() {
    SourceTypes types;
    BC635_SOURCE(add_pci_card);
    BC635_SOURCE(add_ptp_clock);
    BC635_SOURCE(add_host_timer);
    BC635_SOURCE(add_simulated_card);
    return types;
}

}  // namespace bc635
