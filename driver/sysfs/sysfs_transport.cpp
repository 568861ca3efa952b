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
    if (registers_->revoked() || dpram_->revoked()) {
        return "the kernel took it away";
    }
    return std::nullopt;
}

}  // namespace bc635
