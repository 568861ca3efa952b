// What `probe timers` counts for each of its cases. Nothing here touches the machine.
#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "engine/probes/arithmetic.hpp"
#include "engine/system/interrupts.hpp"
#include "engine/trace/analysis.hpp"

namespace bc635 {

struct SleeperAccounts {
    DurationSpread lateness;
    std::uint64_t overruns = 0;
};

struct TimerCaseAccounts {
    std::int64_t elapsed_ns = 0;
    std::optional<std::uint64_t> interrupts;
    DurationSpread interrupt_spacing;
    DurationSpread interrupt_duration;
    SleeperAccounts sleepers;

    /// Adds one CPU's next interrupts. `last_entry_ns` carries over from call to call; unset it after a gap.
    void add_traced(std::span<const TimerInterrupt> traced, std::optional<std::int64_t>& last_entry_ns) noexcept;
    /// Null for what was not measured.
    Value figures() const;
};

/// The interrupts of these CPUs' own timers between two readings; nothing if the tables have no line for them.
std::optional<std::uint64_t> timer_interrupts_between(const InterruptTable& before, const InterruptTable& after,
                                                      const std::vector<int>& cpus);

}  // namespace bc635
