// What `bc635ctl doctor` finds out. Nothing here changes the machine.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/system/roots.hpp"

namespace bc635 {

struct Diagnosis {
    enum class Level : std::uint8_t {
        kOk,
        kNote,     ///< Worth knowing when reading results.
        kWarning,  ///< It adds latency, or keeps a condition from being granted.
        kProblem,  ///< A device cannot be used.
    };

    std::string topic;
    Level level = Level::kOk;
    std::string text;
    std::string fix;                  ///< A shell command for root; empty if none is needed or none exists.
    std::optional<std::string> card;  ///< The address of the card that it is about.
};

/// Whether this process gets its priority, locked memory and the idle limit. It asks the kernel for the first two.
std::vector<Diagnosis> examine_privileges(const SystemRoots& roots = {});

/// Preemption, throttling, idle states, governor, clock source and virtualisation.
std::vector<Diagnosis> examine_machine(const SystemRoots& roots = {});

}  // namespace bc635
