#include "driver/card/host_clock.hpp"

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

class RealHostClock final : public HostClock {
public:
    std::int64_t raw_ns() noexcept override { return now_ns(CLOCK_MONOTONIC_RAW); }

    void sleep(std::int64_t duration_ns) noexcept override {
        const timespec duration = to_timespec(duration_ns);
        nanosleep(&duration, nullptr);
    }
};

}  // namespace

HostClock& real_host_clock() noexcept {
    static RealHostClock clock;
    return clock;
}

}  // namespace bc635
