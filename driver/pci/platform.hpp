// Facts about the machine that decide how a card can be reached.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/pci/discovery.hpp"

namespace bc635 {

/// "integrity" or "confidentiality"; nothing if the kernel is not locked down, or does not say.
std::optional<std::string> lockdown_mode(const SystemRoots& roots = {});

struct GroupMember {
    std::string address;
    std::string driver;  ///< Empty for none.

    /// Whether its driver is one that keeps VFIO from using the group. Only the kernel's own verdict is final.
    bool blocks_vfio() const noexcept;
};

struct IommuGroup {
    int number = 0;
    bool no_iommu = false;            ///< VFIO made it up, in its unsafe mode for machines without an IOMMU.
    Path device;                      ///< /dev/vfio/N, or /dev/vfio/noiommu-N.
    std::vector<GroupMember> others;  ///< Its members apart from the card.
};

/// Nothing if no IOMMU serves the card.
std::optional<IommuGroup> iommu_group(const PciCard& card, const SystemRoots& roots = {});

/// Whether the kernel has this PCI driver now, such as "vfio-pci".
bool driver_is_loaded(std::string_view driver, const SystemRoots& roots = {});
/// The driver that holds the device with this sysfs folder; empty for none.
std::string driver_of(const Path& device_folder);

inline bool is_present(const Path& path) noexcept {
    return identify_file(path).has_value();
}

}  // namespace bc635
