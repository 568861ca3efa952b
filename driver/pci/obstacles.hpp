// Whether a source can work on a card, why not, and what to do about it. Nothing here changes the machine.
#pragma once

#include <bc635/error.hpp>

#include <optional>
#include <string>
#include <string_view>

#include "driver/pci/access.hpp"
#include "driver/pci/discovery.hpp"
#include "driver/pci/platform.hpp"

namespace bc635 {

struct Obstacle {
    std::string cause;    ///< A clause, such as "no driver holds the card".
    std::string advice;   ///< What to do, as a clause.
    std::string command;  ///< The shell command, for root, that does it; empty if there is none.

    /// "CAUSE; ADVICE: COMMAND"
    std::string text() const;
};

/// What the source opens, for reading and writing.
std::vector<Path> files_to_open(const PciCard& card, const CardAccess& access, const SystemRoots& roots = {});

/// The first thing that keeps this user from using the source on the card now, its owner apart: see `card_owner`.
std::optional<Obstacle> find_obstacle(const PciCard& card, const CardAccess& access, const SystemRoots& roots = {});
/// Only what binding the card to the source's driver would not cure.
std::optional<Obstacle> find_lasting_obstacle(const PciCard& card, const CardAccess& access,
                                              const SystemRoots& roots = {});

/// For a card that none of the drivers in the table holds: advises the best source that could work.
Obstacle unbound_obstacle(const PciCard& card, const SystemRoots& roots = {});
/// The command that hands the card to the source's driver, loading that first if need be.
std::string bind_command(const PciCard& card, std::string_view source, const SystemRoots& roots = {});

/// Obstacles that the kernel may also be the first to report.
Obstacle cannot_mask_obstacle(const PciCard& card, const CardAccess& access, const SystemRoots& roots);
Obstacle group_obstacle(const PciCard& card, const IommuGroup& group);
Obstacle lockdown_obstacle(const PciCard& card, const SystemRoots& roots);
Obstacle remapping_obstacle();
Obstacle file_obstacle(const Path& path, int error_number);

/// "cannot use the card at ADDRESS through SOURCE: ..."
Error obstacle_error(const PciCard& card, std::string_view source, const Obstacle& obstacle);
Error unbound_error(const PciCard& card, const SystemRoots& roots);

}  // namespace bc635
