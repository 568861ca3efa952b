#include "libbc635/clock/counter.hpp"

#include <cmath>
#include <thread>

namespace bc635 {
namespace {

CounterScale bracket_cpu_ticks() noexcept {
    CounterScale best{.kind = CounterKind::kCpu, .error_ns = INFINITY};
    for (int attempt = 0; attempt < 5; ++attempt) {
        const std::int64_t before_ns = now_ns(CLOCK_MONOTONIC_RAW);
        const std::uint64_t ticks = cpu_ticks();
        const std::int64_t bracket_ns = now_ns(CLOCK_MONOTONIC_RAW) - before_ns;
        if (const double error_ns = static_cast<double>(bracket_ns) / 2 + 2; error_ns < best.error_ns) {
            best.ticks = ticks;
            best.raw_ns = before_ns + bracket_ns / 2;
            best.error_ns = error_ns;
        }
    }
    return best;
}

bool counter_ran_on(const CounterScale& earlier, const CounterScale& later) noexcept {
    const auto passed_ns = static_cast<double>(later.raw_ns - earlier.raw_ns);
    const double counted_ns = static_cast<double>(later.ticks - earlier.ticks) * earlier.ns_per_tick;
    return std::abs(counted_ns - passed_ns) <=
           earlier.error_ns + later.error_ns + passed_ns * earlier.rate_error + kMicrosecond;
}

}  // namespace

CounterKind trusted_counter(const Path& sysfs) {
    const auto source = read_attribute(sysfs / "devices/system/clocksource/clocksource0/current_clocksource");
    return source == kProcessor.clock_source ? CounterKind::kCpu : CounterKind::kPortable;
}

CounterScale CounterCalibration::measure(CounterKind kind) {
    if (kind == CounterKind::kPortable) {
        const std::uint64_t ticks = portable_ticks();
        last_ = {.ticks = ticks, .raw_ns = static_cast<std::int64_t>(ticks), .continuous = last_.kind == kind};
        return last_;
    }
    CounterScale now = bracket_cpu_ticks();
    if (last_.kind != kind || !counter_ran_on(last_, now)) {
        first_ = now;
        std::this_thread::sleep_for(std::chrono::milliseconds(2));
        now = bracket_cpu_ticks();
        now.continuous = false;
    }
    const auto passed_ns = static_cast<double>(now.raw_ns - first_.raw_ns);
    now.ns_per_tick = passed_ns / static_cast<double>(now.ticks - first_.ticks);
    now.rate_error = (first_.error_ns + now.error_ns) / passed_ns;
    last_ = now;
    return now;
}

}  // namespace bc635
