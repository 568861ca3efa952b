#include "engine/probes/spinning.hpp"

#include <algorithm>
#include <cmath>

namespace bc635 {

ProbeCounter ProbeCounter::calibrate() {
    const CounterScale scale = CounterCalibration().measure(trusted_counter());
    return {scale.kind, scale.ns_per_tick};
}

std::optional<std::int64_t> ProbeCounter::hz() const {
    constexpr std::int64_t kMegahertz = 1'000'000;
    const std::optional<std::int64_t> megahertz = cycles(kMicrosecond);
    return megahertz ? std::optional(*megahertz * kMegahertz) : std::nullopt;
}

std::optional<std::int64_t> ProbeCounter::cycles(std::optional<double> ns) const {
    if (!ns || kind != CounterKind::kCpu) {
        return std::nullopt;
    }
    return std::llround(*ns / ns_per_tick);
}

SpinPace SpinPace::within(const std::optional<RealtimeBudget>& budget) {
    SpinPace pace;
    // Without any budget no thread gets a real-time policy, and so none is throttled.
    if (budget && budget->runtime_ns > 0) {
        pace.longest_spin_ns = std::min(pace.longest_spin_ns, budget->runtime_ns / 8);
        pace.busy_share = std::min(pace.busy_share, 0.8 * budget->runtime_ns / budget->period_ns);
    }
    return pace;
}

}  // namespace bc635
