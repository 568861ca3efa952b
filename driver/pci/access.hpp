// The ways to reach a card on the PCI bus.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "libbc635/base/lists.hpp"

namespace bc635 {

struct CardAccess {
    std::string_view source;
    std::string_view driver;  ///< The kernel driver that it needs, if any.
    bool interrupts = true;
    bool own_module = false;     ///< Ours: it masks the card itself, and shares the time latch with nobody.
    bool needs_disintx = false;  ///< Its driver masks by DisINTx; under an IOMMU, only on a shared line.
    bool needs_iommu = false;
    bool maps_sysfs = false;  ///< It maps the card's memory from sysfs, which lockdown bars.
};

inline constexpr CardAccess kUio{.source = "uio", .driver = "uio_bc635", .own_module = true};
inline constexpr CardAccess kVfio{.source = "vfio", .driver = "vfio-pci", .needs_disintx = true, .needs_iommu = true};
inline constexpr CardAccess kUioGeneric{
    .source = "uio-generic", .driver = "uio_pci_generic", .needs_disintx = true, .maps_sysfs = true};
inline constexpr CardAccess kPoll{.source = "poll", .interrupts = false, .maps_sysfs = true};
/// Best first.
inline constexpr std::array kCardAccesses{&kUio, &kVfio, &kUioGeneric, &kPoll};

/// kPoll, which has no driver, for a name that is not in the table, such as `bind`'s "none".
inline const CardAccess& card_access(std::string_view source) noexcept {
    const auto* found = std::ranges::find(kCardAccesses, source, &CardAccess::source);
    return found == kCardAccesses.end() ? kPoll : **found;
}

/// kPoll for no driver; null for a driver that is not in the table.
inline const CardAccess* access_by_driver(std::string_view driver) noexcept {
    const auto* found = std::ranges::find(kCardAccesses, driver, &CardAccess::driver);
    return found == kCardAccesses.end() ? nullptr : *found;
}

inline std::vector<std::string> card_access_names() {
    return mapped<std::string>(kCardAccesses, &CardAccess::source);
}

}  // namespace bc635
