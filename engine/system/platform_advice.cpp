#include "engine/system/platform_advice.hpp"

#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// Such as "cpu:type:aarch64:..." or "cpu:type:x86,ven0002fam...", with the kernel's own numbers for the vendors.
std::string cpu_alias(const SystemRoots& roots) {
    return read_attribute(roots.sysfs / "devices/system/cpu/modalias").value_or("");
}

std::string distribution_id(const Path& root) {
    const std::optional<std::string> own = read_attribute(root / "etc/os-release");
    const std::string text = own ? *own : read_attribute(root / "usr/lib/os-release").value_or("");
    for (const std::string_view line : split(text, '\n')) {
        if (line.starts_with("ID=")) {
            std::string id(trim(line.substr(3)));
            std::erase_if(id, [](char c) { return c == '"' || c == '\''; });
            return id;
        }
    }
    return "";
}

std::string debian_realtime_command(const SystemRoots& roots) {
    if (cpu_alias(roots).starts_with("cpu:type:x86,")) {
        return "apt-get install linux-image-rt-amd64  # then boot it";
    }
    // A board that runs its vendor's kernel may not boot Debian's.
    const std::string release = read_attribute(roots.procfs / "sys/kernel/osrelease").value_or("");
    if (release.find("+rpt-rpi-") != std::string::npos) {
        return "apt-get install linux-image-rpi-v8-rt  # then boot it, with kernel=kernel8_rt.img in config.txt";
    }
    const bool is_debians = release.ends_with("-arm64") || release.ends_with("-arm64-16k");
    return is_debians ? "apt-get install linux-image-rt-arm64  # then boot it" : "";
}

}  // namespace

std::string realtime_kernel_command(const SystemRoots& roots) {
    const std::string id = distribution_id(roots.procfs.parent_path());
    if (id == "debian") {
        return debian_realtime_command(roots);
    }
    if (id == "ubuntu") {
        return "apt-get install ubuntu-realtime  # or, with Ubuntu Pro: pro enable realtime-kernel; then boot it";
    }
    if (id == "rhel" || id == "centos" || id == "rocky" || id == "almalinux") {
        return "dnf install kernel-rt  # from the real-time repository; then boot it";
    }
    return "";
}

std::string iommu_advice(const SystemRoots& roots) {
    const std::string cpu = cpu_alias(roots);
    if (cpu.starts_with("cpu:type:x86,ven0000")) {
        return "turn on VT-d in the firmware and boot with intel_iommu=on";
    }
    if (cpu.starts_with("cpu:type:x86,ven0002")) {
        return "turn on AMD-Vi in the firmware and boot without amd_iommu=off or iommu=off";
    }
    if (cpu.starts_with("cpu:type:aarch64:")) {
        return "turn on the SMMU in the firmware or the device tree if the board has one";
    }
    return "turn it on in the firmware";
}

}  // namespace bc635
