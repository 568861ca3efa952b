// Trees that stand in for /sys, /proc and /dev, in the kernel's formats.
#pragma once

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <string>

#include "driver/pci/discovery.hpp"
#include "tests/unit/daemon/support.hpp"

namespace bc635 {

using daemon::fails_with;

inline constexpr const char* kSlot = "0000:03:01.0";
/// The `resource` files of the two generations. The second has its registers in the upper half of a page.
inline constexpr const char* kV1Resources =
    "0x00000000fe001000 0x00000000fe001fff 0x0000000000040200\n"
    "0x00000000fe000000 0x00000000fe000fff 0x0000000000040200\n";
inline constexpr const char* kV2Resources =
    "0x0000000000000000 0x0000000000000000 0x0000000000000000\n"
    "0x000000000000e000 0x000000000000e07f 0x0000000000040101\n"
    "0x00000000df000800 0x00000000df000fff 0x0000000000040200\n"
    "0x00000000df000000 0x00000000df0007ff 0x0000000000040200\n";

class PciTree : public daemon::InScratchFolder {
protected:
    SystemRoots roots() const { return {folder_ / "sys", folder_ / "proc", folder_ / "dev"}; }
    Path device(const std::string& address = kSlot) const { return roots().sysfs / "bus/pci/devices" / address; }
    PciCard card() const { return choose_card(find_cards(roots()), kSlot); }

    static void put(const Path& path, std::string_view text) {
        std::filesystem::create_directories(path.parent_path());
        const Fd made = open_file(path, O_WRONLY | O_CREAT);
        ASSERT_TRUE(write_attribute(path, text)) << path;
    }

    void add_device(const std::string& address = kSlot, std::string resources = kV1Resources,
                    const char* vendor = "0x12e2\n") const {
        const Path folder = device(address);
        while (std::ranges::count(resources, '\n') < 7) {
            resources += "0x0000000000000000 0x0000000000000000 0x0000000000000000\n";
        }
        std::string config(64, '\0');
        config[0x04] = 0x02;  // It decodes memory.
        config[0x08] = 0x12;
        config[0x3C] = 10;
        config[0x3D] = 1;
        put(folder / "config", config);
        put(folder / "vendor", vendor);
        put(folder / "device", "0x4013\n");
        put(folder / "class", "0x118000\n");
        put(folder / "irq", "20\n");
        put(folder / "resource", resources);
        put(folder / "driver_override", "(null)\n");
        for (int bar = 0; bar < 4; ++bar) {
            put(folder / fmt::format("resource{}", bar), std::string(4096, '\0'));
        }
    }

    void put_config(std::size_t offset, std::string_view bytes) const {
        put(device() / "config", read_file(device() / "config", 64).replace(offset, bytes.size(), bytes));
    }

    Path load_driver(const std::string& driver) const {
        Path folder = roots().sysfs / "bus/pci/drivers" / driver;
        std::filesystem::create_directories(folder);
        return folder;
    }

    void attach_driver(const std::string& driver, const std::string& address = kSlot) const {
        std::filesystem::remove(device(address) / "driver");
        std::filesystem::create_directory_symlink(load_driver(driver), device(address) / "driver");
    }

    void add_to_group(const std::string& address = kSlot) const {
        const Path group = roots().sysfs / "kernel/iommu_groups/7";
        std::filesystem::create_directories(group / "devices");
        std::filesystem::create_directory_symlink(device(address), group / "devices" / address);
        std::filesystem::create_directory_symlink(group, device(address) / "iommu_group");
    }

    void put_line(std::string_view handlers, std::uint32_t count = 0) const {
        put(roots().sysfs / "kernel/irq/20/actions", fmt::format("{}\n", handlers));
        put(roots().sysfs / "kernel/irq/20/per_cpu_count", fmt::format("7,{}\n", count));
    }
};

}  // namespace bc635
