// Prints the nanoseconds of a woke and done pair, or of two clock readings: loop_calls clock|NAME [OUTPUT]
#include <bc635/loop.h>

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <string_view>

#include "libbc635/base/time.hpp"

namespace {

/// The median of some batches. With a daemon, the pauses let it empty the ring, as it does for a real loop.
template <class Pair>
void print_cost(const Pair& pair) {
    constexpr int kPairs = 4000;
    std::array<std::int64_t, 15> took_ns{};
    for (std::int64_t& took : took_ns) {
        usleep(30'000);
        const std::int64_t start_ns = bc635::now_ns(CLOCK_MONOTONIC);
        for (int index = 0; index < kPairs; ++index) {
            pair(start_ns);
        }
        took = bc635::now_ns(CLOCK_MONOTONIC) - start_ns;
    }
    std::ranges::sort(took_ns);
    std::printf("%f\n", static_cast<double>(took_ns[took_ns.size() / 2]) / kPairs);
}

}  // namespace

int main(int count, char** arguments) {
    const char* name = count > 1 ? arguments[1] : "clock";
    if (std::string_view(name) == "clock") {
        print_cost([](std::int64_t) {
            timespec time;
            clock_gettime(CLOCK_MONOTONIC, &time);
            clock_gettime(CLOCK_MONOTONIC, &time);
        });
        return 0;
    }
    const bc635_loop_options options{.size = sizeof options,
                                     .name = name,
                                     .period_ns = bc635::kSecond,
                                     .output = count > 2 ? arguments[2] : nullptr};
    bc635_loop* loop = nullptr;
    if (bc635_loop_open(&options, &loop) != 0) {
        std::fputs("loop_calls: cannot open the loop\n", stderr);
        return 1;
    }
    print_cost([loop](std::int64_t due_ns) {
        bc635_loop_woke(loop, due_ns);
        bc635_loop_done(loop);
    });
    return bc635_loop_close(loop) == 0 ? 0 : 1;
}
