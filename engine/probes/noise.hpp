#pragma once

#include <cstdint>
#include <optional>

#include "engine/probes/probe.hpp"

namespace bc635 {

struct NoiseOptions {
    std::int64_t threshold_ns = 500;  ///< A pass that is this much longer than the quickest has a gap.
    std::optional<int> project_hz;
    bool no_trace = false;
};

/// The time that a busy loop loses on each CPU, and to whom. Throws Error.
Result probe_noise(const ProbeOptions& options, const NoiseOptions& noise, ProbeWatch& watch);

}  // namespace bc635
