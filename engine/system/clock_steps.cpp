#include "engine/system/clock_steps.hpp"

#include <cstdlib>

#include "libbc635/base/time.hpp"

namespace bc635 {

HostClocks HostClocks::read() noexcept {
    HostClocks clocks;
    for (int attempt = 0; attempt < 3; ++attempt) {
        clocks = {now_ns(CLOCK_MONOTONIC), now_ns(CLOCK_REALTIME), now_ns(CLOCK_BOOTTIME), now_ns(CLOCK_MONOTONIC)};
        if (clocks.after_ns - clocks.before_ns < 5 * kMicrosecond) {
            break;
        }
    }
    return clocks;
}

std::vector<Event> ClockSteps::update(const HostClocks& now) {
    const std::int64_t doubt_ns = (now.after_ns - now.before_ns) + (last_.after_ns - last_.before_ns) + kMicrosecond;
    const std::int64_t asleep_ns = (now.boot_ns - now.before_ns) - (last_.boot_ns - last_.before_ns);
    const std::int64_t step_ns = (now.real_ns - now.boot_ns) - (last_.real_ns - last_.boot_ns);
    last_ = now;
    std::vector<Event> events;
    if (asleep_ns > doubt_ns) {
        events.push_back({now.real_ns, "suspend", asleep_ns});
    }
    if (std::abs(step_ns) > doubt_ns) {
        events.push_back({now.real_ns, "clock_step", step_ns});
    }
    return events;
}

}  // namespace bc635
