#pragma once

#include <memory>

#include "driver/pci/transports.hpp"
#include "driver/transport/latching_transport.hpp"
#include "driver/transport/mapped_memory.hpp"

namespace bc635 {

/// The base of the transports that map the card through sysfs. Unlike UIO's mappings, these are revoked when the card
/// is removed, so they never reach whatever takes its address.
class SysfsTransport : public LatchingTransport {
public:
    const TransportInfo& info() const noexcept final { return info_; }
    std::optional<std::string> loss() final;

    std::uint32_t read(Register which) noexcept final { return registers_->read<std::uint32_t>(which); }
    void write(Register which, std::uint32_t value) noexcept final { registers_->write(which, value); }
    std::uint8_t read_dpram(std::uint32_t offset) noexcept final { return dpram_->read<std::uint8_t>(offset); }
    void write_dpram(std::uint32_t offset, std::uint8_t value) noexcept final { dpram_->write(offset, value); }

protected:
    /// Throws Error.
    SysfsTransport(const PciCard& card, TransportInfo info, const SystemRoots& roots);

    /// From now on the card reads as gone.
    void abandon() noexcept {
        registers_->abandon();
        dpram_->abandon();
    }

private:
    TransportInfo info_;
    std::unique_ptr<MappedMemory> registers_;
    std::unique_ptr<MappedMemory> dpram_;
};

}  // namespace bc635
