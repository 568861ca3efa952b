// From spins and their gaps to the figures of `probe noise`.
#pragma once

#include <bc635/result.hpp>
#include <bc635/spikes.hpp>
#include <bc635/value.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "engine/probes/arithmetic.hpp"
#include "engine/probes/noise_loop.hpp"
#include "engine/system/interrupts.hpp"

namespace bc635 {

/// What one CPU lost.
class NoiseAccount {
public:
    NoiseAccount(int cpu, std::int64_t tick_period_ns);

    /// `to_unix_ns` is how far CLOCK_REALTIME is ahead of the spin's clock.
    void add(const NoiseSpin& spin, std::int64_t to_unix_ns);

    const Series& series() const noexcept { return series_; }
    std::int64_t observed_ns() const noexcept { return observed_ns_; }
    std::int64_t lost_ns() const noexcept { return lost_ns_; }
    std::uint64_t passes() const noexcept { return passes_; }

    /// The median gap at the point of the tick's period that loses most, if a gap comes there in most periods. It needs
    /// no trace, and it includes the way into and out of the kernel, which no trace sees.
    std::optional<std::int64_t> tick_cost_ns() const;
    /// What it would have lost with this many ticks a second, all other noise being the same.
    std::optional<double> projected_lost_ns(int hz) const;

private:
    std::int64_t tick_period_ns_;
    Series series_;
    std::int64_t observed_ns_ = 0;
    std::int64_t lost_ns_ = 0;
    std::uint64_t passes_ = 0;
    std::array<Histogram, 100> by_tick_phase_;
};

/// Over all CPUs, and under "cpus" for each.
Value noise_figures(std::span<const NoiseAccount> accounts, std::optional<int> project_hz);

/// Who took the time of the gaps, in bounded space.
class NoiseSources {
public:
    /// The causes of one gap.
    void add(const std::vector<Cause>& causes);
    /// The largest first. Those that are not named are summed by kind, so that the shares add up to all that was lost.
    Value ranked(std::int64_t observed_ns) const;

private:
    using Shares = std::map<std::pair<std::string, std::string>, DurationSpread>;

    Shares shares_;
};

/// The same list where there is no trace: how often each interrupt came on these CPUs, but not how long it took.
Value counted_noise_sources(const InterruptTable& before, const InterruptTable& after, const std::vector<int>& cpus);

}  // namespace bc635
