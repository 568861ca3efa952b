#include "driver/pci/platform.hpp"

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

std::string link_name(const Path& link) {
    std::error_code missing;
    return std::filesystem::read_symlink(link, missing).filename();
}

}  // namespace

std::optional<std::string> lockdown_mode(const SystemRoots& roots) {
    const std::string modes = read_attribute(roots.sysfs / "kernel/security/lockdown").value_or("");
    for (const std::string_view mode : words(modes)) {
        if (mode.starts_with('[') && mode.ends_with(']') && mode != "[none]") {
            return std::string(mode.substr(1, mode.size() - 2));
        }
    }
    return std::nullopt;
}

bool GroupMember::blocks_vfio() const noexcept {
    return !driver.empty() && driver != "pci-stub" && driver != "pcieport" && driver.find("vfio") == std::string::npos;
}

std::optional<IommuGroup> iommu_group(const PciCard& card, const SystemRoots& roots) {
    const Path link = card.folder / "iommu_group";
    const std::string name = link_name(link);
    const std::optional<std::int64_t> number = to_integer(name);
    if (!number) {
        return std::nullopt;
    }
    IommuGroup group{.number = static_cast<int>(*number), .no_iommu = read_attribute(link / "name") == "vfio-noiommu"};
    group.device = roots.dev / "vfio" / (group.no_iommu ? "noiommu-" + name : name);
    for (const std::string& address : list_folder(link / "devices")) {
        if (address != card.address) {
            group.others.push_back({address, driver_of(link / "devices" / address)});
        }
    }
    return group;
}

bool driver_is_loaded(std::string_view driver, const SystemRoots& roots) {
    return is_present(roots.sysfs / "bus/pci/drivers" / driver);
}

std::string driver_of(const Path& device_folder) {
    return link_name(device_folder / "driver");
}

}  // namespace bc635
