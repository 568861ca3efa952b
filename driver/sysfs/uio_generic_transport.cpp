#include <fcntl.h>
#include <unistd.h>

#include "driver/pci/interrupt_disable.hpp"
#include "driver/pci/obstacles.hpp"
#include "driver/sysfs/sysfs_transport.hpp"
#include "driver/transport/waiting.hpp"

namespace bc635 {
namespace {

/// The kernel's handler sets DisINTx at each interrupt, and leaves it to user space to clear.
class UioGenericTransport final : public SysfsTransport {
public:
    UioGenericTransport(const PciCard& card, const SystemRoots& roots)
        : SysfsTransport(card, transport_info(card, "uio-generic"), roots),
          disable_(card),
          device_(open_file(roots.dev / card.uio, O_RDONLY | O_NONBLOCK)) {
        if (!device_) {
            throw obstacle_error(card, "uio-generic", file_obstacle(roots.dev / card.uio, errno));
        }
        // An owner that crashed leaves its alarm enabled and the line masked.
        write(Register::kMask, 0);
        if (!disable_.set(false)) {
            throw obstacle_error(
                card, "uio-generic",
                errno == EPERM ? lockdown_obstacle(card, roots) : file_obstacle(card.folder / "config", errno));
        }
    }

    ~UioGenericTransport() override { write(Register::kMask, 0); }

private:
    Wake wait(std::uint32_t /*source*/, std::int64_t deadline_raw_ns) noexcept override {
        const Waited waited = wait_readable(device_.get(), deadline_raw_ns);
        if (!waited.failed) {
            return waited.wake;
        }
        // The handler has gone. One more alarm would hold the line, and the kernel would shut it for every sharer.
        write(Register::kMask, 0);
        abandon();
        return wait_until(deadline_raw_ns);
    }

    void unmask() noexcept override {
        // The read also makes sure that the acknowledgement has arrived.
        const bool present = read(Register::kIntStat) != kAllOnes;
        std::uint32_t total = 0;
        [[maybe_unused]] const ssize_t drained = ::read(device_.get(), &total, sizeof total);
        if (present) {
            disable_.set(false);
        }
    }

    InterruptDisable disable_;
    Fd device_;
};

}  // namespace

std::unique_ptr<Transport> open_uio_generic_transport(const PciCard& card, const SystemRoots& roots) {
    return std::make_unique<UioGenericTransport>(card, roots);
}

}  // namespace bc635
