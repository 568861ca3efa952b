// Prints the nanoseconds that one reading of the time takes: clock_reads ordered|unordered|clock_gettime
#include <bc635/bc635.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <string_view>

#include "libbc635/base/time.hpp"

namespace {

/// The median of some batches, so that an interruption spoils only one.
template <class Read>
int report(Read read) {
    constexpr int kBatches = 21;
    constexpr int kCalls = 50'000;
    std::int64_t took_ns[kBatches];
    int failures = 0;
    for (std::int64_t& took : took_ns) {
        const std::int64_t start_ns = bc635::now_ns(CLOCK_MONOTONIC);
        for (int call = 0; call < kCalls; ++call) {
            failures |= read();
        }
        took = bc635::now_ns(CLOCK_MONOTONIC) - start_ns;
    }
    std::sort(took_ns, took_ns + kBatches);
    const std::int64_t median_ns = took_ns[kBatches / 2];
    std::printf("%f\n", static_cast<double>(median_ns) / kCalls);
    return failures != 0 ? 1 : 0;
}

}  // namespace

int main(int count, char** arguments) {
    const std::string_view way = count > 1 ? arguments[1] : "";
    if (way == "clock_gettime") {
        timespec time{};
        return report([&] { return clock_gettime(CLOCK_REALTIME, &time); });
    }
    bc635_clock* clock = nullptr;
    if (bc635_clock_open(nullptr, &clock) != 0) {
        std::fputs("clock_reads: no clock page\n", stderr);
        return 1;
    }
    bc635_time time{};
    const int outcome = way == "unordered" ? report([&] { return bc635_clock_now_unordered(clock, &time); })
                                           : report([&] { return bc635_clock_now(clock, &time); });
    bc635_clock_close(clock);
    return time.status == BC635_STATUS_STALE ? 1 : outcome;
}
