#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/probes/probe.hpp"
#include "engine/probes/switch_ring.hpp"

namespace bc635 {

inline constexpr std::uint64_t kLargestWorkingSet = 64U << 20;

struct SwitchOptions {
    int tasks = 2;
    bool processes = false;
    std::uint64_t working_set_bytes = 0;  ///< Of each task.
};

/// What casts doubt on a method's samples being one switch each.
std::vector<std::string> doubts_about_switches(const Series& series, const SwitchCounts& counts);

/// The cost of a context switch by yield, futex and pipe, on one CPU after another. Throws Error.
Result probe_switch(const ProbeOptions& options, const SwitchOptions& ring, ProbeWatch& watch);

}  // namespace bc635
