#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/pci/access.hpp"
#include "driver/pci/irq_line.hpp"

namespace bc635 {

/// A PCI card from its opening to its loss: its lock, the source's transport, and its interrupt line.
/// The calls are those of Transport, from the owner's thread.
class HeldCard {
public:
    /// Throws Error, saying why the source cannot be used or who has the card.
    HeldCard(PciCard card, const CardAccess& access, SystemRoots roots);

    Transport& transport() noexcept { return *transport_; }
    Value conditions();
    std::vector<std::string> warnings();
    void measure_on(int cpu, int priority);
    void maintain();
    std::optional<std::string> loss();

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

/// Throws Error while the card cannot be had.
using HoldAgain = std::function<std::unique_ptr<HeldCard>()>;

/// A transport that outlasts its card. `maintain` lets go of one that is lost, once no thread is inside it, and takes
/// it up again when it can. Meanwhile the card reads as gone.
std::unique_ptr<Transport> make_resuming(std::unique_ptr<HeldCard> first, HoldAgain hold_again);

}  // namespace bc635
