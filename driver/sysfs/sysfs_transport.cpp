#include "driver/sysfs/sysfs_transport.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "driver/pci/obstacles.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

std::unique_ptr<MappedMemory> map_resource(const PciCard& card, const Bar& bar, std::string_view source,
                                           const SystemRoots& roots) {
    const Path path = card.folder / fmt::format("resource{}", bar.index);
    const Fd file = open_file(path, O_RDWR | O_SYNC);
    if (!file) {
        throw obstacle_error(card, source, file_obstacle(path, errno));
    }
    // The mapping starts at a page, and a small BAR need not.
    std::unique_ptr<MappedMemory> memory = MappedMemory::map(file.get(), 0, bar.start % getpagesize(), bar.size);
    if (memory) {
        return memory;
    }
    if (errno == EPERM) {
        throw obstacle_error(card, source, lockdown_obstacle(card, roots));
    }
    throw obstacle_error(card, source,
                         {fmt::format("cannot map {} ({})", path.native(), errno_text()),
                          "see in /proc/iomem whether a driver has claimed the card's memory"});
}

}  // namespace

SysfsTransport::SysfsTransport(const PciCard& card, TransportInfo info, const SystemRoots& roots)
    : info_(std::move(info)),
      registers_(map_resource(card, card.registers, info_.name, roots)),
      dpram_(map_resource(card, card.dpram, info_.name, roots)) {}

std::optional<std::string> SysfsTransport::loss() {
    if (abandoned_ || registers_->revoked() || dpram_->revoked()) {
        return "the kernel took it away";
    }
    return std::nullopt;
}

std::uint32_t SysfsTransport::read(Register which) noexcept {
    return abandoned_ ? kAllOnes : registers_->read32(static_cast<std::uint32_t>(which));
}

void SysfsTransport::write(Register which, std::uint32_t value) noexcept {
    if (!abandoned_) {
        registers_->write32(static_cast<std::uint32_t>(which), value);
    }
}

std::uint8_t SysfsTransport::read_dpram(std::uint32_t offset) noexcept {
    return abandoned_ ? 0xFF : dpram_->read8(offset);
}

void SysfsTransport::write_dpram(std::uint32_t offset, std::uint8_t value) noexcept {
    if (!abandoned_) {
        dpram_->write8(offset, value);
    }
}

}  // namespace bc635
