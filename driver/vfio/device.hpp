#pragma once

#include <cstdint>
#include <string_view>

#include "driver/pci/obstacles.hpp"
#include "driver/vfio/region.hpp"

namespace bc635 {

/// A card, opened through VFIO's container and group. All that is not `noexcept` throws Error.
class VfioDevice {
public:
    VfioDevice(PciCard card, SystemRoots roots);

    int fd() const noexcept { return device_.get(); }
    /// The kernel had a way to reset the card, and so did when it was opened.
    bool was_reset() const noexcept { return was_reset_; }

    VfioRegion open_region(const Bar& bar) const;
    /// Each gives an eventfd that does not block. Every interrupt masks the line until `unmask`.
    Fd attach_interrupt();
    Fd attach_release_request();
    void unmask() noexcept;

private:
    /// For a call that has just failed and set errno.
    [[noreturn]] void fail(std::string_view step) const;
    [[noreturn]] void refuse(const Obstacle& obstacle) const;
    Fd open_node(const Path& path) const;
    void join_group(const IommuGroup& group);
    /// Empty, with errno set, on failure.
    Fd attach_event(std::uint32_t index) noexcept;

    PciCard card_;
    SystemRoots roots_;
    Fd container_;
    Fd group_;
    Fd device_;
    bool was_reset_ = false;
};

}  // namespace bc635
