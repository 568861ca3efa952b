#include "driver/card/reading.hpp"

#include <cstdlib>

#include "driver/card/host_clock.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

std::optional<std::int64_t> step_between(const Reading& earlier, const Reading& later,
                                         double drift_limit_ppm) noexcept {
    constexpr std::int64_t kSmallestStep = 20 * kMicrosecond;
    const std::int64_t longest_ns = later.raw_after_ns - earlier.raw_before_ns;
    const std::int64_t shortest_ns = later.raw_before_ns - earlier.raw_after_ns;
    const std::int64_t step_ns = later.unix_ns - earlier.unix_ns - (longest_ns + shortest_ns) / 2;
    const auto drift_ns = static_cast<std::int64_t>(static_cast<double>(std::abs(longest_ns)) * drift_limit_ppm / 1e6);
    if (std::abs(step_ns) <= (longest_ns - shortest_ns) / 2 + drift_ns + kSmallestStep) {
        return std::nullopt;
    }
    return step_ns;
}

/// A reader that sees any new field also sees the odd version, because each field is released after it.
void PublishedReading::publish(const Reading& reading) noexcept {
    const std::uint64_t version = version_.load(std::memory_order_relaxed);
    version_.store(version + 1, std::memory_order_relaxed);
    raw_before_ns_.store(reading.raw_before_ns, std::memory_order_release);
    unix_ns_.store(reading.unix_ns, std::memory_order_release);
    raw_after_ns_.store(reading.raw_after_ns, std::memory_order_release);
    status_.store(reading.status.bits, std::memory_order_release);
    version_.store(version + 2, std::memory_order_release);
}

Reading PublishedReading::latest() const noexcept {
    while (true) {
        const std::uint64_t version = version_.load();
        const Reading reading{raw_before_ns_.load(), unix_ns_.load(), raw_after_ns_.load(), {status_.load()}};
        if (version % 2 == 0 && version_.load() == version) {
            return reading;
        }
        // Sleep rather than spin: the writer may be waiting for this very CPU.
        real_host_clock().sleep(kMicrosecond);
    }
}

}  // namespace bc635
