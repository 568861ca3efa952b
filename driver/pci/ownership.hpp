// One owner for each card.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "driver/pci/discovery.hpp"

namespace bc635 {

struct CardOwner {
    pid_t pid = 0;
    std::string program;  ///< Empty if this user may not see it.

    /// "bc635d (pid 412)"
    std::string text() const;
};

/// Makes this process the card's owner for as long as the descriptor is open. The lock is on the sysfs file of its
/// registers, which only those who may use the card can open. For others the descriptor is empty: they can reach the
/// card only through a node that the kernel gives to one at a time, and they `lockf` that to be known as the owner.
/// Throws Error, naming the present owner.
Fd lock_card(const PciCard& card, const SystemRoots& roots = {});

/// Who has the lock. Asking does not take it.
std::optional<CardOwner> card_owner(const PciCard& card, const SystemRoots& roots = {});

}  // namespace bc635
