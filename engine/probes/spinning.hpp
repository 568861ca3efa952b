// What the probes that keep a CPU busy share: a counter to time with, and a pace that the kernel does not throttle.
#pragma once

#include <cstdint>
#include <optional>

#include "engine/system/realtime.hpp"
#include "libbc635/clock/counter.hpp"

namespace bc635 {

struct ProbeCounter {
    CounterKind kind = CounterKind::kPortable;
    double ns_per_tick = 1;

    /// Takes two milliseconds.
    static ProbeCounter calibrate();

    std::uint64_t now() const noexcept { return read_ticks(kind); }
    std::int64_t to_ticks(std::int64_t ns) const noexcept { return static_cast<std::int64_t>(ns / ns_per_tick); }
    std::int64_t to_ns(std::int64_t ticks) const noexcept { return static_cast<std::int64_t>(ticks * ns_per_tick); }

    /// These are unknown unless the counter is the CPU's own.
    std::optional<std::int64_t> hz() const;
    std::optional<std::int64_t> cycles(std::optional<double> ns) const;
};

struct SpinPace {
    std::int64_t longest_spin_ns = 40 * kMillisecond;
    double busy_share = 0.75;

    /// Leaves a part of the budget to other real-time tasks.
    static SpinPace within(const std::optional<RealtimeBudget>& budget);

    std::int64_t rest_after(std::int64_t spin_ns) const noexcept {
        return static_cast<std::int64_t>(spin_ns * (1 / busy_share - 1));
    }
};

}  // namespace bc635
