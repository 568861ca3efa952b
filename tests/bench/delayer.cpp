// A planted change: spins at FIFO 99 on one CPU for a burst in each interval, for a minute at most.
// Usage: delayer CPU BURST_US INTERVAL_US
#include <sched.h>

#include <array>
#include <string>

#include "engine/system/cpus.hpp"
#include "libbc635/base/time.hpp"

int main(int argc, char** argv) {
    using namespace bc635;
    const sched_param highest{99};
    if (argc != 4 || !pin_this_thread(std::array{std::stoi(argv[1])}) ||
        sched_setscheduler(0, SCHED_FIFO, &highest) != 0) {
        return 1;
    }
    const std::int64_t burst_ns = std::stoll(argv[2]) * kMicrosecond;
    const std::int64_t interval_ns = std::stoll(argv[3]) * kMicrosecond;
    const std::int64_t start_ns = now_ns(CLOCK_MONOTONIC);
    for (std::int64_t due_ns = start_ns; due_ns < start_ns + kMinute; due_ns += interval_ns) {
        const timespec due = to_timespec(due_ns);
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, nullptr);
        for (const std::int64_t end_ns = now_ns(CLOCK_MONOTONIC) + burst_ns; now_ns(CLOCK_MONOTONIC) < end_ns;) {
        }
    }
    return 0;
}
