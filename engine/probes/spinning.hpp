// What the probes that keep a CPU busy share: a counter to time with, and a pace that the kernel does not throttle.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>

#include "engine/system/realtime.hpp"
#include "libbc635/clock/counter.hpp"

namespace bc635 {

struct ProbeCounter {
    CounterKind kind = CounterKind::kPortable;
    double ns_per_tick = 1;

    /// Takes two milliseconds.
    static ProbeCounter calibrate() {
        const CounterScale scale = CounterCalibration().measure(trusted_counter());
        return {scale.kind, scale.ns_per_tick};
    }

    std::uint64_t now() const noexcept { return read_ticks(kind); }
    std::int64_t to_ticks(std::int64_t ns) const noexcept { return static_cast<std::int64_t>(ns / ns_per_tick); }
    /// How much longer than it was a time can seem.
    std::int64_t resolution_ns() const noexcept { return std::max<std::int64_t>(std::ceil(ns_per_tick), 2); }
    std::int64_t to_ns(std::int64_t ticks) const noexcept { return static_cast<std::int64_t>(ticks * ns_per_tick); }

    /// Unknown unless the counter is the CPU's own. To the nearest MHz, or tenth of one for such as arm64's 19.2 MHz.
    std::optional<std::int64_t> hz() const {
        const std::int64_t step = ns_per_tick > 5 ? 100'000 : 1'000'000;
        return kind == CounterKind::kCpu
                   ? std::optional<std::int64_t>(std::llround(kSecond / ns_per_tick / step) * step)
                   : std::nullopt;
    }

    /// Unknown unless the counter also runs at the CPU's rate.
    std::optional<std::int64_t> cycles(std::optional<double> ns) const {
        if (!ns || kind != CounterKind::kCpu || !kProcessor.counts_cycles) {
            return std::nullopt;
        }
        return std::llround(*ns / ns_per_tick);
    }
};

struct SpinPace {
    std::int64_t longest_spin_ns = 40 * kMillisecond;
    double busy_share = 0.75;

    /// Leaves a part of the budget to other real-time tasks.
    static SpinPace within(const std::optional<RealtimeBudget>& budget) {
        SpinPace pace;
        // Without any budget no thread gets a real-time policy, and so none is throttled.
        if (budget && budget->runtime_ns > 0) {
            pace.longest_spin_ns = std::min(pace.longest_spin_ns, budget->runtime_ns / 8);
            pace.busy_share = std::min(pace.busy_share, 0.8 * budget->runtime_ns / budget->period_ns);
        }
        return pace;
    }

    std::int64_t rest_after(std::int64_t spin_ns) const noexcept {
        return static_cast<std::int64_t>(spin_ns * (1 / busy_share - 1));
    }
};

}  // namespace bc635
