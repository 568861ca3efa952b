#include "driver/pci/binding.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "driver/pci/interrupt_disable.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/pci/platform.hpp"
#include "driver/transport/mapped_memory.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

std::optional<bool> probe_masking(const PciCard& card) {
    InterruptDisable bit(card);
    if (!bit.get() || !bit.set(true)) {
        return std::nullopt;
    }
    const std::optional<bool> stuck = bit.get();
    bit.set(false);
    return stuck;
}

/// An owner that was killed under uio_pci_generic leaves its alarm enabled, behind DisINTx. The next driver clears that
/// bit before it has a handler, and the kernel would shut the line for every sharer.
void mask_abandoned_alarm(const PciCard& card) {
    const CardAccess* holder = access_by_driver(card.driver);
    if (holder == nullptr || holder->own_module || !card.decodes_memory) {
        return;
    }
    const Bar& bar = card.registers;
    const Fd file = open_file(card.folder / fmt::format("resource{}", bar.index), O_RDWR | O_SYNC);
    if (const auto registers = MappedMemory::map(file.get(), 0, bar.start % getpagesize(), bar.size)) {
        registers->write<std::uint32_t>(Register::kMask, 0);
    }
}

/// Where a card belongs: the driver that has it, and the only one that may.
struct Binding {
    std::string driver;
    std::string override;
};

Binding read_binding(const PciCard& card) {
    const std::string override = read_attribute(card.folder / "driver_override").value_or("");
    return {card.driver, override == "(null)" ? "" : override};
}

/// When its user ends, VFIO restores the command register that it found, and an alarm that a crash left enabled would
/// then hold the line. So it is made to find DisINTx set, which lasts only on a card that is already enabled.
void mask_for_vfio(const PciCard& card) {
    if (read_integer_attribute(card.folder / "enable") > 0 || write_attribute(card.folder / "enable", "1")) {
        InterruptDisable(card).set(true);
    }
}

/// The next driver then enables the card afresh, which clears DisINTx.
void disable_card(const PciCard& card) {
    if (read_integer_attribute(card.folder / "enable") > 0) {
        write_attribute(card.folder / "enable", "0");
    }
}

/// False, with errno set, at the first step that the kernel refuses.
bool apply_binding(const PciCard& card, const Binding& binding, const SystemRoots& roots) {
    const Path drivers = roots.sysfs / "bus/pci/drivers";
    const std::string holder = driver_of(card.folder);
    if (!write_attribute(card.folder / "driver_override", binding.override + '\n')) {
        return false;
    }
    if (holder == binding.driver) {
        return true;
    }
    if (!holder.empty() && !write_attribute(drivers / holder / "unbind", card.address)) {
        return false;
    }
    binding.driver == kVfio.driver ? mask_for_vfio(card) : disable_card(card);
    return binding.driver.empty() || write_attribute(drivers / binding.driver / "bind", card.address);
}

void require_bindable(const PciCard& card, std::string_view target, const SystemRoots& roots) {
    if (access((card.folder / "driver_override").c_str(), W_OK) != 0) {
        throw environment_error(
            "cannot change the driver of the card at {} ({}); run this as root, outside a container", card.address,
            errno_text());
    }
    const std::string_view driver = card_access(target).driver;
    if (driver.empty()) {
        return;
    }
    std::optional<Obstacle> obstacle = find_lasting_obstacle(probe_card(card, roots), card_access(target), roots);
    if (!obstacle && !driver_is_loaded(driver, roots)) {
        obstacle = {fmt::format("{} is not loaded", driver), "load it first", bind_command(card, target, roots)};
    }
    if (obstacle) {
        throw obstacle_error(card, target, *obstacle);
    }
}

}  // namespace

PciCard probe_card(PciCard card, const SystemRoots& roots) {
    if (!card.irq_is_final && card.driver.empty() && write_attribute(card.folder / "enable", "1")) {
        const std::optional<PciCard> enabled = find_card(card.address, roots);
        write_attribute(card.folder / "enable", "0");
        card = enabled.value_or(card);
    }
    if (!card.can_mask) {
        card.can_mask = probe_masking(card);
    }
    return card;
}

PciCard bind_card(const PciCard& card, std::string_view target, const SystemRoots& roots) {
    require_bindable(card, target, roots);
    mask_abandoned_alarm(card);
    const Binding before = read_binding(card);
    const std::string driver(card_access(target).driver);
    if (!apply_binding(card, {driver, driver}, roots)) {
        const std::string refusal = errno_text();
        const bool restored = apply_binding(card, before, roots);
        throw environment_error("the kernel would not hand the card at {} to {} ({}), and {}; dmesg may say why",
                                card.address, driver.empty() ? "no driver" : driver, refusal,
                                restored ? "it is as it was" : "it could not be put back");
    }
    // VFIO resets a card that it opens, if the kernel has a way to, and a reset can cost minutes of lock.
    if (driver == kVfio.driver || before.driver == kVfio.driver) {
        write_attribute(card.folder / "reset_method", driver == kVfio.driver ? "\n" : "default");
    }
    if (target == "default") {
        write_attribute(roots.sysfs / "bus/pci/drivers_probe", card.address);
    }
    return choose_card(find_cards(roots), card.address);
}

}  // namespace bc635
