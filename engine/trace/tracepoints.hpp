#pragma once

#include <vector>

#include "engine/system/own_interrupts.hpp"
#include "engine/trace/decoder.hpp"
#include "engine/trace/instance.hpp"

namespace bc635 {

enum class Traced {
    kOwners,           ///< As the next, and all that an OwnerLog reads. That takes the IPIs of every CPU.
    kCauses,           ///< All that `causes_of` reads.
    kTimerInterrupts,  ///< Only what `timer_interrupts` reads, which disturbs less.
};

/// Whether the tracepoint is needed for that, on a machine with these interrupts.
bool is_wanted_for(Traced what, const Tracepoint& tracepoint, const OwnInterrupts& own);

/// Enables those that are wanted and that the kernel has, teaches them to the decoder, and returns them. Where the
/// instance traces other CPUs than `cpus` too, those record only the IPIs that they send. Throws Error.
std::vector<Tracepoint> enable_tracepoints(const TraceInstance& instance, TraceDecoder& decoder, Traced what,
                                           const OwnInterrupts& own, const std::vector<int>& cpus, bool traces_others);

}  // namespace bc635
