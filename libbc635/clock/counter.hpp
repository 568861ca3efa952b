// What readers of the clock page count time with.
#pragma once

#include <cstdint>

#include "libbc635/arch/processor.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

enum class CounterKind : std::uint8_t {
    kCpu,       ///< The time stamp counter of x86-64, or the virtual counter of arm64.
    kPortable,  ///< CLOCK_MONOTONIC_RAW.
};

/// The CPU's if the kernel keeps its own time by it, and so vouches that it is steady and the same on all CPUs.
CounterKind trusted_counter(const Path& sysfs = "/sys");

inline std::uint64_t read_ticks(CounterKind kind) noexcept {
    return kind == CounterKind::kCpu ? cpu_ticks() : portable_ticks();
}

/// A counter against the raw clock.
struct CounterScale {
    CounterKind kind = CounterKind::kPortable;
    std::uint64_t ticks = 0;
    std::int64_t raw_ns = 0;  ///< At `ticks`.
    double error_ns = 0;
    double ns_per_tick = 1;
    double rate_error = 0;   ///< As a fraction.
    bool continuous = true;  ///< False if the counter has jumped, or is another, since the last scale.
};

/// The kernel derives the raw clock from the CPU's counter by a fixed factor, so the longer the base line the better.
class CounterCalibration {
public:
    /// The first call for the CPU's counter takes two milliseconds, as does one after it has jumped.
    CounterScale measure(CounterKind kind);

private:
    CounterScale first_;
    CounterScale last_;
};

}  // namespace bc635
