#include "driver/pci/obstacles.hpp"

#include <fcntl.h>
#include <linux/capability.h>
#include <unistd.h>

#include <algorithm>

#include "engine/system/platform_advice.hpp"
#include "engine/system/realtime.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::uint64_t kLeastRegisterBytes = 0x40;
constexpr std::uint64_t kDpramBytes = 0x800;

/// Once VFIO is loaded, any other kernel lists the container in sysfs, even if this process cannot see its file.
bool has_only_iommufd(const SystemRoots& roots) {
    return is_present(roots.sysfs / "class/vfio-dev") && !is_present(roots.sysfs / "class/misc/vfio");
}

std::optional<Obstacle> find_vfio_obstacle(const PciCard& card, const SystemRoots& roots) {
    if (card.can_mask == false && !irq_sharers(card, roots).empty()) {
        return cannot_mask_obstacle(card, kVfio, roots);
    }
    if (has_only_iommufd(roots)) {
        return Obstacle{"this kernel offers VFIO only through iommufd, and not through /dev/vfio/vfio",
                        "boot one built with CONFIG_VFIO_CONTAINER, or use --source uio",
                        bind_command(card, "uio", roots)};
    }
    if (!iommu_group(card, roots) &&
        read_attribute(roots.sysfs / "module/vfio/parameters/enable_unsafe_noiommu_mode") != "Y") {
        return Obstacle{"no IOMMU serves the card", iommu_advice(roots) + ", or use --source uio",
                        bind_command(card, "uio", roots)};
    }
    return std::nullopt;
}

std::optional<Obstacle> find_driver_obstacle(const PciCard& card, const CardAccess& access, const SystemRoots& roots) {
    const CardAccess* holder = access_by_driver(card.driver);
    if (holder == &access || (!access.interrupts && holder != nullptr && !holder->own_module)) {
        return std::nullopt;
    }
    const std::string cause = fmt::format("{} holds the card", card.driver.empty() ? "no driver" : card.driver);
    if (access.interrupts) {
        return Obstacle{cause, fmt::format("hand it to {}", access.driver), bind_command(card, access.source, roots)};
    }
    if (holder != nullptr) {
        return Obstacle{cause + ", and shares its time latch with nobody", "use --source uio, or release the card",
                        bind_command(card, "none", roots)};
    }
    return Obstacle{cause, "release it", bind_command(card, "none", roots)};
}

}  // namespace

std::vector<Path> files_to_open(const PciCard& card, const CardAccess& access, const SystemRoots& roots) {
    if (access.needs_iommu) {
        const std::optional<IommuGroup> group = iommu_group(card, roots);
        return group ? std::vector{roots.dev / "vfio/vfio", group->device} : std::vector<Path>{};
    }
    std::vector<Path> files;
    if (access.interrupts) {
        files.push_back(roots.dev / (card.uio.empty() ? "uioN" : card.uio));
    }
    if (access.needs_disintx) {
        files.push_back(card.folder / "config");
    }
    if (access.maps_sysfs) {
        for (const Bar& bar : {card.registers, card.dpram}) {
            files.push_back(card.folder / fmt::format("resource{}", bar.index));
        }
    }
    return files;
}

std::string Obstacle::text() const {
    return fmt::format("{}; {}{}{}", cause, advice, command.empty() ? "" : ": ", command);
}

std::string bind_command(const PciCard& card, std::string_view source, const SystemRoots& roots) {
    const std::string_view driver = card_access(source).driver;
    const bool must_load = !driver.empty() && !driver_is_loaded(driver, roots);
    return fmt::format("{}bc635ctl bind {} --device {}", must_load ? fmt::format("modprobe {} && ", driver) : "",
                       source, card.address);
}

std::optional<Obstacle> find_lasting_obstacle(const PciCard& card, const CardAccess& access, const SystemRoots& roots) {
    if (card.registers.size < kLeastRegisterBytes || card.dpram.size < kDpramBytes) {
        return Obstacle{"the card's memory has no address, or has neither of the known layouts",
                        "boot with pci=realloc, or try another slot"};
    }
    if (access.interrupts && !card.irq && card.irq_is_final) {
        return Obstacle{"the card has no interrupt line", "try another slot, or use --source poll"};
    }
    if (access.needs_iommu) {
        return find_vfio_obstacle(card, roots);
    }
    if (access.needs_disintx && card.can_mask == false) {
        return cannot_mask_obstacle(card, access, roots);
    }
    if (access.maps_sysfs && lockdown_mode(roots)) {
        return lockdown_obstacle(card, roots);
    }
    return std::nullopt;
}

std::optional<Obstacle> find_obstacle(const PciCard& card, const CardAccess& access, const SystemRoots& roots) {
    if (std::optional<Obstacle> obstacle = find_lasting_obstacle(card, access, roots)) {
        return obstacle;
    }
    if (std::optional<Obstacle> obstacle = find_driver_obstacle(card, access, roots)) {
        return obstacle;
    }
    for (const Path& file : files_to_open(card, access, roots)) {
        if (faccessat(AT_FDCWD, file.c_str(), R_OK | W_OK, AT_EACCESS) != 0) {
            return file_obstacle(file, errno);
        }
    }
    const std::optional<IommuGroup> group = access.needs_iommu ? iommu_group(card, roots) : std::nullopt;
    if (group && std::ranges::any_of(group->others, &GroupMember::blocks_vfio)) {
        return group_obstacle(card, *group);
    }
    if (group && group->no_iommu && !has_capability(CAP_SYS_RAWIO, roots.procfs)) {
        return Obstacle{"VFIO's no-IOMMU mode takes CAP_SYS_RAWIO, which this process lacks",
                        "run as root, add it to the service's CapabilityBoundingSet= and AmbientCapabilities=, or "
                        "use --source uio",
                        bind_command(card, "uio", roots)};
    }
    return std::nullopt;
}

Obstacle unbound_obstacle(const PciCard& card, const SystemRoots& roots) {
    const std::string cause = fmt::format("{} holds the card", card.driver.empty() ? "no driver" : card.driver);
    // A driver that is there and would do beats a better one that may have to be built first.
    const auto* ready = std::ranges::find_if(kCardAccesses, [&](const CardAccess* access) {
        return access->interrupts && driver_is_loaded(access->driver, roots) &&
               !find_lasting_obstacle(card, *access, roots);
    });
    const CardAccess& best = ready == kCardAccesses.end() ? kUio : **ready;
    return {cause, fmt::format("use --source host to measure without it, or hand it to {}", best.driver),
            bind_command(card, best.source, roots)};
}

Obstacle cannot_mask_obstacle(const PciCard& card, const CardAccess& access, const SystemRoots& roots) {
    std::string cause =
        fmt::format("the card cannot mask its interrupt (it has no DisINTx, from PCI 2.3), so {}",
                    access.needs_iommu ? "vfio-pci needs the line to itself" : "uio_pci_generic refuses it");
    if (const std::vector<std::string> sharers = irq_sharers(card, roots); card.irq && !sharers.empty()) {
        cause += fmt::format(", and it shares IRQ {} with {}", *card.irq, join(sharers, ", "));
    }
    return {cause, "use --source uio, which has no such limit", bind_command(card, "uio", roots)};
}

Obstacle group_obstacle(const PciCard& card, const IommuGroup& group) {
    std::vector<std::string> blockers;
    for (const GroupMember& member : group.others) {
        if (member.blocks_vfio()) {
            blockers.push_back(fmt::format("{} ({})", member.address, member.driver));
        }
    }
    return {fmt::format("IOMMU group {} is not viable: other drivers hold {}", group.number,
                        blockers.empty() ? "some of its devices" : join(blockers, ", ")),
            "unbind those, move the card to another slot, or use --source uio",
            fmt::format("modprobe uio_bc635 && bc635ctl bind uio --device {}", card.address)};
}

Obstacle lockdown_obstacle(const PciCard& card, const SystemRoots& roots) {
    return {"the kernel is locked down, as under Secure Boot, which bars even root from the card's sysfs files",
            "use --source uio with a signed module, or --source vfio", bind_command(card, "vfio", roots)};
}

Obstacle remapping_obstacle() {
    return {"the IOMMU does not remap interrupts", "use --source uio, or tell VFIO to do without",
            "echo 1 > /sys/module/vfio_iommu_type1/parameters/allow_unsafe_interrupts"};
}

Obstacle file_obstacle(const Path& path, int error_number) {
    const std::string cause = fmt::format("cannot open {} ({})", path.native(), errno_text(error_number));
    if (error_number != EACCES) {
        return {cause, "check that the card is still there, and that this container or service may use that file"};
    }
    return {cause, "run as root, or give this user the file", fmt::format("chown {} {}", geteuid(), path.native())};
}

Error unbound_error(const PciCard& card, const SystemRoots& roots) {
    return environment_error("cannot use the card at {}: {}", card.address, unbound_obstacle(card, roots).text());
}

Error obstacle_error(const PciCard& card, std::string_view source, const Obstacle& obstacle) {
    return environment_error("cannot use the card at {} through {}: {}", card.address, source, obstacle.text());
}

}  // namespace bc635
