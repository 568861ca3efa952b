#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/pci/access.hpp"
#include "driver/pci/discovery.hpp"
#include "driver/pci/irq_line.hpp"
#include "driver/pci/platform.hpp"
#include "driver/transport/resuming_transport.hpp"

namespace bc635 {

/// A PCI card from its opening to its loss: its lock, the source's transport, and its interrupt line.
class HeldCard final : public Attachment {
public:
    /// Throws Error, saying why the source cannot be used or who has the card.
    HeldCard(PciCard card, const CardAccess& access, SystemRoots roots);

    Transport& transport() noexcept override { return *transport_; }
    Value conditions() override;
    std::vector<std::string> warnings() override;
    void measure_on(int cpu, int priority) override;
    void maintain() override;
    std::optional<std::string> loss() override;

private:
    std::uint64_t own_interrupts();

    PciCard card_;
    SystemRoots roots_;
    Fd lock_;
    std::optional<FileIdentity> folder_identity_;
    std::unique_ptr<Transport> transport_;
    std::optional<IrqLine> line_;
    std::uint64_t uio_events_ = 0;
};

}  // namespace bc635
