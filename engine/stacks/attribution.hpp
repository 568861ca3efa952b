#pragma once

#include <bc635/spikes.hpp>

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "engine/stacks/user_names.hpp"
#include "engine/trace/analysis.hpp"

namespace bc635 {

/// A call chain whose user part has been named, while its process was still there.
struct Glimpse {
    std::int64_t time_ns = 0;
    int thread = 0;
    std::vector<std::uint64_t> kernel;
    std::optional<UserFrames> user;
};

/// What is known of one CPU, in order of time.
struct CpuRecord {
    std::span<const TraceEvent> events;
    std::span<const Glimpse> glimpses;
};

using NameKernelFrames = std::function<Frames(std::span<const std::uint64_t>)>;

/// Gives each cause the stack in which it was seen for longest, and takes away a priority that a glimpse disproves.
/// `causes` are those of the holdup; `interrupt_cpu` is
/// as for `causes_across`, and empty if there is only one. A glimpse counts only for what the trace says had the CPU
/// up to the guard's interrupt.
void attach_stacks(std::vector<Cause>& causes, const Holdup& holdup, const CpuRecord& thread_cpu,
                   const CpuRecord& interrupt_cpu, const NameKernelFrames& name);

}  // namespace bc635
