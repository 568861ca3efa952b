#pragma once

#include <atomic>
#include <memory>

#include "driver/pci/discovery.hpp"
#include "driver/transport/latching_transport.hpp"
#include "driver/transport/mapped_memory.hpp"

namespace bc635 {

/// The base of the transports that map the card through sysfs. Unlike UIO's mappings, these are revoked when the card
/// is removed, so they never reach whatever takes its address.
class SysfsTransport : public LatchingTransport {
public:
    const TransportInfo& info() const noexcept final { return info_; }
    std::optional<std::string> loss() final;

    std::uint32_t read(Register which) noexcept final;
    void write(Register which, std::uint32_t value) noexcept final;
    std::uint8_t read_dpram(std::uint32_t offset) noexcept final;
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept final;

protected:
    /// Throws Error.
    SysfsTransport(const PciCard& card, TransportInfo info, const SystemRoots& roots);

    /// From now on the card reads as gone.
    void abandon() noexcept { abandoned_ = true; }

private:
    TransportInfo info_;
    std::unique_ptr<MappedMemory> registers_;
    std::unique_ptr<MappedMemory> dpram_;
    std::atomic<bool> abandoned_ = false;
};

/// No interrupt: the sampler watches the card's status around each due time. Throws Error.
std::unique_ptr<Transport> open_poll_transport(const PciCard& card, const SystemRoots& roots);
/// The interrupt through uio_pci_generic. Throws Error.
std::unique_ptr<Transport> open_uio_generic_transport(const PciCard& card, const SystemRoots& roots);

}  // namespace bc635
