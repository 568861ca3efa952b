#include "driver/transport/latching_transport.hpp"

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Five accesses take far less than this, unless the thread was held up among them.
constexpr std::int64_t kLongestUndisturbedService = 100 * kMicrosecond;

}  // namespace

Latch LatchingTransport::latch() noexcept {
    Latch latched{.raw_before_ns = clock().raw_ns()};
    write(Register::kTimeRequest, 0);
    // The write is posted, so only the read after it shows that the card has latched.
    latched.words.minor = read(Register::kTime0);
    latched.raw_after_ns = clock().raw_ns();
    latched.words.major = read(Register::kTime1);
    return latched;
}

Arrival LatchingTransport::take(std::uint32_t source, std::int64_t deadline_raw_ns) noexcept {
    const Wake wake = wait(source, deadline_raw_ns);
    if (wake != Wake::kInterrupt) {
        return {wake};
    }
    // Latch first, so that no other access counts as latency.
    record_.latch = latch();
    if (!pending(source)) {
        unmask();
        return {wake};
    }
    write(Register::kIntStat, source);
    if (clock().raw_ns() - record_.latch.raw_before_ns > kLongestUndisturbedService) {
        // The acknowledgement also cleared any alarms since the latch, so the hold-up belongs to this sample.
        // But if another has come since, it belongs to that one's, or that alarm would be accounted for twice.
        const Latch later = latch();
        record_.latch = pending(source) ? record_.latch : later;
    }
    unmask();
    return {wake, {&record_, 1}};
}

bool LatchingTransport::pending(std::uint32_t source) noexcept {
    return (read(Register::kIntStat) & source) != 0;
}

void LatchingTransport::discard(std::uint32_t source) noexcept {
    write(Register::kIntStat, source);
    unmask();
}

}  // namespace bc635
