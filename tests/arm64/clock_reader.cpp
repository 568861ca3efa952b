// Reads the clock page through the shared library, in bursts, and compares it with the host's clock.
// Usage: clock_reader OFFSET_NS [FIFO_PRIORITY]. Much of its time is spent in the vDSO.
#include <bc635/bc635.h>

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <string>

namespace {

std::int64_t host_ns() {
    timespec now{};
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

}  // namespace

int main(int count, char** words) {
    bc635_clock* clock = nullptr;
    if (count < 2 || bc635_clock_open(nullptr, &clock) != 0) {
        std::fputs("usage: clock_reader OFFSET_NS [FIFO_PRIORITY], while bc635d runs\n", stderr);
        return 2;
    }
    const sched_param fifo{count > 2 ? std::stoi(words[2]) : 0};
    if (fifo.sched_priority != 0 && sched_setscheduler(0, SCHED_FIFO, &fifo) != 0) {
        std::perror("sched_setscheduler");
        return 1;
    }
    const std::int64_t offset_ns = std::stoll(words[1]);
    int good = 0;
    int outside = 0;
    int backwards = 0;
    bc635_time last{};
    for (int burst = 0; burst < 100; ++burst) {
        usleep(11'300);
        for (const std::int64_t end_ns = host_ns() + 6'000'000; host_ns() < end_ns;) {
            bc635_time time{};
            const std::int64_t earliest_ns = host_ns() + offset_ns;
            const bool is_fresh = bc635_clock_now(clock, &time) == 0 && time.status != BC635_STATUS_STALE;
            const std::int64_t latest_ns = host_ns() + offset_ns;
            if (is_fresh) {
                const std::int64_t miss_ns = std::max({earliest_ns - time.unix_ns, time.unix_ns - latest_ns, 0L});
                ++(static_cast<std::uint64_t>(miss_ns) > time.error_ns ? outside : good);
                backwards += time.step_count == last.step_count && time.unix_ns < last.unix_ns ? 1 : 0;
                last = time;
            }
        }
    }
    bc635_clock_close(clock);
    std::printf(R"({"good": %d, "outside": %d, "backwards": %d})", good, outside, backwards);
}
