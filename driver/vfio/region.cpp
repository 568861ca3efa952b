#include "driver/vfio/region.hpp"

#include <endian.h>
#include <linux/vfio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <limits>

namespace bc635 {
namespace {

template <typename Word>
Word read_at(int fd, off_t position) noexcept {
    Word value = 0;
    return pread(fd, &value, sizeof value, position) == sizeof value ? value : std::numeric_limits<Word>::max();
}

/// A write that fails is lost, as one to a card that is gone would be.
template <typename Word>
void write_at(int fd, off_t position, Word value) noexcept {
    [[maybe_unused]] const ssize_t written = pwrite(fd, &value, sizeof value, position);
}

}  // namespace

VfioRegion::VfioRegion(const VfioDevice& device, const Bar& bar) : fd_(device.fd()) {
    vfio_region_info info{.argsz = sizeof info,
                          .index = static_cast<std::uint32_t>(VFIO_PCI_BAR0_REGION_INDEX + bar.index)};
    if (ioctl(fd_, VFIO_DEVICE_GET_REGION_INFO, &info) != 0) {
        device.fail("find the card's memory");
    }
    start_ = static_cast<off_t>(info.offset);
    if ((info.flags & VFIO_REGION_INFO_FLAG_MMAP) != 0) {
        memory_ = MappedMemory::map(fd_, start_, 0, info.size);
    }
}

std::uint32_t VfioRegion::read32(std::uint32_t offset) const noexcept {
    return mapped() ? memory_->read32(offset) : le32toh(read_at<std::uint32_t>(fd_, start_ + offset));
}

void VfioRegion::write32(std::uint32_t offset, std::uint32_t value) noexcept {
    mapped() ? memory_->write32(offset, value) : write_at<std::uint32_t>(fd_, start_ + offset, htole32(value));
}

std::uint8_t VfioRegion::read8(std::uint32_t offset) const noexcept {
    return mapped() ? memory_->read8(offset) : read_at<std::uint8_t>(fd_, start_ + offset);
}

void VfioRegion::write8(std::uint32_t offset, std::uint8_t value) noexcept {
    mapped() ? memory_->write8(offset, value) : write_at(fd_, start_ + offset, value);
}

}  // namespace bc635
