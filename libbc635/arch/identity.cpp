#include "libbc635/arch/identity.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Only the first CPU's entry: on some kernels, reading the rest interrupts every CPU.
std::string first_cpu_info(const Path& procfs) {
    std::string text(4000, '\0');
    const Fd file = open_file(procfs / "cpuinfo", O_RDONLY);
    text.resize(file ? std::max<ssize_t>(read(file.get(), text.data(), text.size()), 0) : 0);
    return text;
}

std::optional<std::string> cpu_info_field(std::string_view info, std::string_view name) {
    for (const std::string_view line : split(info, '\n')) {
        if (const std::size_t colon = line.find(':'); colon != line.npos && trim(line.substr(0, colon)) == name) {
            return std::string(trim(line.substr(colon + 1)));
        }
    }
    return std::nullopt;
}

/// By the fields of the register MIDR_EL1.
std::string arm_core_name(std::int64_t midr) {
    constexpr std::int64_t kArm = 0x41;
    constexpr auto kArmCores = std::to_array<std::pair<int, std::string_view>>({{0xd03, "Cortex-A53"},
                                                                                {0xd04, "Cortex-A35"},
                                                                                {0xd05, "Cortex-A55"},
                                                                                {0xd07, "Cortex-A57"},
                                                                                {0xd08, "Cortex-A72"},
                                                                                {0xd09, "Cortex-A73"},
                                                                                {0xd0a, "Cortex-A75"},
                                                                                {0xd0b, "Cortex-A76"},
                                                                                {0xd0c, "Neoverse-N1"},
                                                                                {0xd0d, "Cortex-A77"},
                                                                                {0xd40, "Neoverse-V1"},
                                                                                {0xd41, "Cortex-A78"},
                                                                                {0xd42, "Cortex-A78AE"},
                                                                                {0xd46, "Cortex-A510"},
                                                                                {0xd47, "Cortex-A710"},
                                                                                {0xd49, "Neoverse-N2"},
                                                                                {0xd4f, "Neoverse-V2"},
                                                                                {0xd80, "Cortex-A520"},
                                                                                {0xd81, "Cortex-A720"}});
    const std::int64_t implementer = midr >> 24 & 0xff;
    const auto part = static_cast<int>(midr >> 4 & 0xfff);
    const auto known = std::ranges::find_if(kArmCores, [&](const auto& core) { return core.first == part; });
    return implementer == kArm && known != kArmCores.end()
               ? fmt::format("ARM {}", known->second)
               : fmt::format("arm64 implementer {:#04x} part {:#05x}", implementer, part);
}

std::optional<bool> firmware_is_virtual(const Path& sysfs) {
    // Each begins the maker's or the product's name.
    constexpr auto kVirtualProducts = std::to_array<std::string_view>(
        {"QEMU", "KVM", "VMware", "Parallels", "VirtualBox", "Virtual Machine", "Apple Virtualization", "OpenStack"});
    const std::string maker = read_attribute(sysfs / "class/dmi/id/sys_vendor").value_or("");
    const std::string product = read_attribute(sysfs / "class/dmi/id/product_name").value_or("");
    const Path tree = sysfs / "firmware/devicetree/base";
    const std::optional<std::string> board = read_attribute(tree / "compatible");
    const auto is_named = [&](std::string_view name) { return maker.starts_with(name) || product.starts_with(name); };
    if (std::ranges::any_of(kVirtualProducts, is_named) || board.value_or("").starts_with("linux,dummy-virt") ||
        read_attribute(tree / "hypervisor/compatible") || read_attribute(sysfs / "hypervisor/type")) {
        return true;
    }
    if (maker == "Amazon EC2") {
        return product.find("metal") == std::string::npos;
    }
    // A kernel can offer KVM only if it was started where a hypervisor would be.
    return board || read_attribute(sysfs / "class/misc/kvm/dev") ? std::optional(false) : std::nullopt;
}

}  // namespace

std::optional<std::string> cpu_model(const std::vector<int>& cpus, const Path& procfs, const Path& sysfs) {
    std::vector<std::string> cores;
    for (const int cpu : cpus) {
        const std::string text =
            read_attribute(sysfs / fmt::format("devices/system/cpu/cpu{}/regs/identification/midr_el1", cpu))
                .value_or("");
        const std::optional<std::int64_t> midr = text.starts_with("0x") ? to_integer(text.substr(2), 16) : std::nullopt;
        if (midr && std::ranges::count(cores, arm_core_name(*midr)) == 0) {
            cores.push_back(arm_core_name(*midr));
        }
    }
    return cores.empty() ? cpu_info_field(first_cpu_info(procfs), "model name") : join(cores, " and ");
}

std::optional<bool> is_virtual_machine(const Path& procfs, const Path& sysfs) {
    const std::string info = first_cpu_info(procfs);
    if (const std::optional<std::string> flags = cpu_info_field(info, "flags")) {
        return flags->find("hypervisor") != std::string::npos;
    }
    return cpu_info_field(info, "CPU implementer") ? firmware_is_virtual(sysfs) : std::nullopt;
}

}  // namespace bc635
