#include "driver/transport/waiting.hpp"

#include <poll.h>

#include <algorithm>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

timespec time_left(std::int64_t deadline_raw_ns) noexcept {
    return to_timespec(std::max<std::int64_t>(deadline_raw_ns - now_ns(CLOCK_MONOTONIC_RAW), 0));
}

}  // namespace

Waited wait_readable(int fd, std::int64_t deadline_raw_ns) noexcept {
    pollfd wanted{.fd = fd, .events = POLLIN};
    const timespec left = time_left(deadline_raw_ns);
    const int ready = ppoll(&wanted, 1, &left, nullptr);
    if (ready <= 0) {
        return {ready == 0 ? Wake::kDeadline : Wake::kSignal};
    }
    return wanted.revents == POLLIN ? Waited{Wake::kInterrupt} : Waited{.failed = true};
}

Wake wait_until(std::int64_t deadline_raw_ns) noexcept {
    const timespec left = time_left(deadline_raw_ns);
    return clock_nanosleep(CLOCK_MONOTONIC, 0, &left, nullptr) == 0 ? Wake::kDeadline : Wake::kSignal;
}

}  // namespace bc635
