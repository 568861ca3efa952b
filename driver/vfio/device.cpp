#include "driver/vfio/device.hpp"

#include <fcntl.h>
#include <linux/vfio.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

/// A vfio_irq_set, with room for the one descriptor that may follow it.
struct IrqRequest {
    std::uint32_t argsz = sizeof(IrqRequest);
    std::uint32_t flags = 0;
    std::uint32_t index = 0;
    std::uint32_t start = 0;
    std::uint32_t count = 1;
    std::int32_t event = -1;
};
static_assert(offsetof(IrqRequest, event) == sizeof(vfio_irq_set));

}  // namespace

VfioDevice::VfioDevice(PciCard card, SystemRoots roots) : card_(std::move(card)), roots_(std::move(roots)) {
    const std::optional<IommuGroup> group = iommu_group(card_, roots_);
    if (!group) {
        refuse({"the card has no IOMMU group", "bind it again", bind_command(card_, "vfio", roots_)});
    }
    container_ = open_node(roots_.dev / "vfio/vfio");
    if (ioctl(container_.get(), VFIO_GET_API_VERSION) != VFIO_API_VERSION) {
        refuse({"the kernel's VFIO interface is of an unknown version", "use --source uio"});
    }
    join_group(*group);
    device_ = Fd(ioctl(group_.get(), VFIO_GROUP_GET_DEVICE_FD, card_.address.c_str()));
    vfio_device_info info{.argsz = sizeof info};
    if (!device_ || ioctl(fd(), VFIO_DEVICE_GET_INFO, &info) != 0) {
        fail("open the device");
    }
    was_reset_ = (info.flags & VFIO_DEVICE_FLAGS_RESET) != 0;
}

Fd VfioDevice::open_node(const Path& path) const {
    Fd node = open_file(path, O_RDWR);
    if (!node && errno == EBUSY) {
        refuse({"another process has its IOMMU group open", "stop that process, which this finds",
                fmt::format("fuser -v {}", path.native())});
    }
    if (!node) {
        refuse(file_obstacle(path, errno));
    }
    return node;
}

void VfioDevice::join_group(const IommuGroup& group) {
    group_ = open_node(group.device);
    std::ignore = lockf(group_.get(), F_TLOCK, 0);  // For card_owner.
    vfio_group_status status{.argsz = sizeof status};
    if (ioctl(group_.get(), VFIO_GROUP_GET_STATUS, &status) != 0) {
        fail("query the group");
    }
    if ((status.flags & VFIO_GROUP_FLAGS_VIABLE) == 0) {
        refuse(group_obstacle(card_, group));
    }
    int container = container_.get();
    if (ioctl(group_.get(), VFIO_GROUP_SET_CONTAINER, &container) != 0) {
        fail("put the group in a container");
    }
    const unsigned long type = group.no_iommu ? VFIO_NOIOMMU_IOMMU : VFIO_TYPE1v2_IOMMU;
    if (ioctl(container, VFIO_CHECK_EXTENSION, type) <= 0) {
        refuse({"VFIO has no driver for this IOMMU", "load it", "modprobe vfio_iommu_type1"});
    }
    if (ioctl(container, VFIO_SET_IOMMU, type) != 0) {
        if (errno == EPERM && !group.no_iommu) {
            refuse(remapping_obstacle());
        }
        fail("set up the IOMMU");
    }
}

VfioRegion VfioDevice::open_region(const Bar& bar) const {
    vfio_region_info info{.argsz = sizeof info,
                          .index = static_cast<std::uint32_t>(VFIO_PCI_BAR0_REGION_INDEX + bar.index)};
    if (ioctl(fd(), VFIO_DEVICE_GET_REGION_INFO, &info) != 0) {
        fail("find the card's memory");
    }
    const auto start = static_cast<off_t>(info.offset);
    return {fd(), start,
            (info.flags & VFIO_REGION_INFO_FLAG_MMAP) != 0 ? MappedMemory::map(fd(), start, 0, info.size) : nullptr};
}

Fd VfioDevice::attach_event(std::uint32_t index) noexcept {
    Fd event(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
    IrqRequest request{
        .flags = VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER, .index = index, .event = event.get()};
    return event && ioctl(fd(), VFIO_DEVICE_SET_IRQS, &request) == 0 ? std::move(event) : Fd();
}

Fd VfioDevice::attach_interrupt() {
    Fd event = attach_event(VFIO_PCI_INTX_IRQ_INDEX);
    if (!event && errno == EBUSY) {
        // Only now that the card is open is its IRQ sure to be the final one.
        refuse(cannot_mask_obstacle(find_card(card_.address, roots_).value_or(card_), kVfio, roots_));
    }
    if (!event) {
        fail("attach the interrupt");
    }
    return event;
}

Fd VfioDevice::attach_release_request() {
    Fd event = attach_event(VFIO_PCI_REQ_IRQ_INDEX);
    if (!event) {
        fail("attach the release request");
    }
    return event;
}

void VfioDevice::unmask() noexcept {
    IrqRequest request{.flags = VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_UNMASK, .index = VFIO_PCI_INTX_IRQ_INDEX};
    ioctl(fd(), VFIO_DEVICE_SET_IRQS, &request);
}

void VfioDevice::refuse(const Obstacle& obstacle) const {
    throw obstacle_error(card_, "vfio", obstacle);
}

void VfioDevice::fail(std::string_view step) const {
    refuse({fmt::format("VFIO could not {} ({})", step, errno_text()), "the kernel's log may say why", "dmesg"});
}

}  // namespace bc635
