#include "driver/pci/transports.hpp"

#include <fmt/core.h>
#include <sys/eventfd.h>

#include <atomic>

#include "driver/transport/latching_transport.hpp"
#include "driver/transport/waiting.hpp"
#include "driver/vfio/device.hpp"
#include "driver/vfio/last_write.hpp"

namespace bc635 {
namespace {

class VfioTransport final : public LatchingTransport {
public:
    VfioTransport(const PciCard& card, const SystemRoots& roots)
        : info_(transport_info(card, "vfio")),
          device_(card, roots),
          registers_(device_.open_region(card.registers)),
          dpram_(device_.open_region(card.dpram)),
          release_request_(device_.attach_release_request()),
          mask_at_death_(device_.fd(), registers_.position_of(Register::kMask)) {
        // An owner that crashed leaves its alarm enabled. This also faults the mapping in, ahead of the first alarm.
        write(Register::kMask, 0);
        interrupt_ = device_.attach_interrupt();
        if (device_.was_reset()) {
            warnings_.push_back(
                fmt::format("VFIO reset the card on opening it, which can cost its settings and its lock; to stop "
                            "that: {}",
                            bind_command(card, "vfio", roots)));
        }
    }

    ~VfioTransport() override { write(Register::kMask, 0); }

    const TransportInfo& info() const noexcept override { return info_; }
    Value conditions() override { return Value::Object{{"register_access", registers_.mapped() ? "mmap" : "pread"}}; }
    std::vector<std::string> warnings() override { return warnings_; }
    std::uint64_t interrupts_signalled() const noexcept override { return signalled_; }

    std::optional<std::string> loss() override {
        if (wait_readable(release_request_.get(), 0).wake == Wake::kInterrupt) {
            return "the kernel asked for it back";
        }
        if (registers_.revoked() || dpram_.revoked()) {
            return "its memory was turned off";
        }
        return std::nullopt;
    }

    std::uint32_t read(Register which) noexcept override { return registers_.read<std::uint32_t>(which); }
    void write(Register which, std::uint32_t value) noexcept override { registers_.write(which, value); }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept override { return dpram_.read<std::uint8_t>(offset); }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept override { dpram_.write(offset, value); }

private:
    Wake wait(std::uint32_t /*source*/, std::int64_t deadline_raw_ns) noexcept override {
        const Waited waited = wait_readable(interrupt_.get(), deadline_raw_ns);
        return waited.failed ? wait_until(deadline_raw_ns) : waited.wake;
    }

    void unmask() noexcept override {
        // The read also makes sure that the acknowledgement has arrived. A card that is gone stays masked, since it
        // may be holding the line.
        const bool present = read(Register::kIntStat) != kAllOnes;
        if (eventfd_t count = 0; eventfd_read(interrupt_.get(), &count) == 0) {
            signalled_ += count;
        }
        if (present) {
            device_.unmask();
        }
    }

    TransportInfo info_;
    VfioDevice device_;
    VfioRegion registers_;
    VfioRegion dpram_;
    Fd release_request_;
    /// VFIO takes its handler off the line when the device closes. A card left unmasked would then hold the line, and
    /// the kernel would shut it for every sharer.
    LastWrite mask_at_death_;
    Fd interrupt_;
    std::atomic<std::uint64_t> signalled_ = 0;
    std::vector<std::string> warnings_;
};

}  // namespace

std::unique_ptr<Transport> open_vfio_transport(const PciCard& card, const SystemRoots& roots) {
    return std::make_unique<VfioTransport>(card, roots);
}

}  // namespace bc635
