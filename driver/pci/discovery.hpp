// Finding cards. Nothing here changes the machine, and nothing needs root.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "driver/card/transport.hpp"
#include "engine/system/roots.hpp"

namespace bc635 {

struct Bar {
    int index = 0;
    std::uint64_t start = 0;
    std::uint64_t size = 0;  ///< 0 if the card has no such memory, or it was given no address.
};

struct PciCard {
    std::string address;  ///< "0000:03:01.0"
    Path folder;          ///< Its folder in sysfs.
    int revision = 0;
    Generation generation = Generation::kV1;
    bool simulated = false;  ///< It is the card model, in an emulator.
    Bar registers;
    Bar dpram;
    bool decodes_memory = false;
    std::string driver;      ///< The kernel driver that holds it; empty for none.
    std::string uio;         ///< "uio0", under either UIO driver.
    std::optional<int> irq;  ///< Unset if it has none.
    /// Until a driver has enabled the card, `irq` may be the firmware's guess.
    bool irq_is_final = false;
    /// Whether it has DisINTx (PCI 2.3). Often only a write can tell: see `probe_card`.
    std::optional<bool> can_mask;
};

/// Reads "03:01.0" or "0000:03:01.0" into the second form. Throws Error.
std::string parse_pci_address(std::string_view text);

/// By address. A machine without a PCI bus has none. Throws Error if a card cannot be read.
std::vector<PciCard> find_cards(const SystemRoots& roots = {});
std::optional<PciCard> find_card(std::string_view address, const SystemRoots& roots = {});

/// The card at the address, or the only one if that is empty. Throws Error, listing the cards that there are.
PciCard choose_card(const std::vector<PciCard>& cards, std::string_view address);

/// What a transport to this card says of itself.
TransportInfo transport_info(const PciCard& card, std::string source, Delivery delivery = Delivery::kInterrupt);

/// The names under which others have claimed the card's interrupt line; none while its number is not final.
std::vector<std::string> irq_sharers(const PciCard& card, const SystemRoots& roots = {});
/// The name under which the card's driver claims the line.
std::string irq_handler_name(const PciCard& card);

}  // namespace bc635
