#pragma once

#include <cstdint>
#include <memory>

#include "driver/transport/mapped_memory.hpp"
#include "driver/vfio/device.hpp"

namespace bc635 {

/// One BAR. VFIO does not map a small one that shares its page, and then each access is a system call.
/// What cannot be read reads as all ones.
class VfioRegion {
public:
    /// Throws Error. The device must outlive the region.
    VfioRegion(const VfioDevice& device, const Bar& bar);

    bool mapped() const noexcept { return memory_ != nullptr; }
    bool revoked() const noexcept { return mapped() && memory_->revoked(); }
    /// In the device's file.
    off_t position_of(std::uint32_t offset) const noexcept { return start_ + offset; }

    std::uint32_t read32(std::uint32_t offset) const noexcept;
    void write32(std::uint32_t offset, std::uint32_t value) noexcept;
    std::uint8_t read8(std::uint32_t offset) const noexcept;
    void write8(std::uint32_t offset, std::uint8_t value) noexcept;

private:
    int fd_;
    off_t start_ = 0;
    std::unique_ptr<MappedMemory> memory_;
};

}  // namespace bc635
