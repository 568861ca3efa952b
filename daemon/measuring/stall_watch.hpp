#pragma once

#include <algorithm>
#include <cstdint>

#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// Tells a sampler that hangs from one that waits. Each of its waits ends within a period, or soon after it if the card
/// is silent or gone; so the end of a wait is the sign of life, and not an alarm.
class StallWatch {
public:
    static constexpr std::int64_t kGraceNs = 3 * kSecond;

    StallWatch(std::int64_t period_ns, std::int64_t time_ns) noexcept
        : limit_ns_(period_ns + kGraceNs), looked_ns_(time_ns) {}

    /// Call it about once a second, or more often, with the count of the sampler's waits.
    void look(std::uint64_t rounds, std::int64_t time_ns) noexcept {
        quiet_ns_ = rounds == rounds_ ? quiet_ns_ + std::min(time_ns - looked_ns_, kLongestStepNs) : 0;
        rounds_ = rounds;
        looked_ns_ = time_ns;
    }

    bool stalled() const noexcept { return quiet_ns_ > limit_ns_; }

private:
    /// A longer gap held up the whole process, and the sampler may just not have had its turn since.
    static constexpr std::int64_t kLongestStepNs = 1500 * kMillisecond;

    std::int64_t limit_ns_;
    std::int64_t looked_ns_;
    std::int64_t quiet_ns_ = 0;
    std::uint64_t rounds_ = 0;
};

}  // namespace bc635::daemon
