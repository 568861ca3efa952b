#include "engine/capture/device_clock.hpp"

#include <algorithm>
#include <cmath>

#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// A shorter one says too little of the rate, and is lengthened by the next reading.
constexpr std::int64_t kShortestDeviceSpanNs = 50 * kMillisecond;
constexpr std::size_t kMostDeviceSpans = 4096;
/// Beyond what slews of both clocks can do. A smaller step passes for a slew, whose bound covers it.
constexpr double kLargestDeviceSlew = 0.25;

}  // namespace

void DeviceClock::add(std::int64_t device_ns, HostInstant host) {
    const Reading reading{device_ns, host};
    if (spans_.empty()) {
        spans_.push_back({.start = reading, .end = reading, .error_ns = host.error_ns});
    }
    if (host.ns <= spans_.back().end.host.ns) {
        return;
    }
    if (spans_.size() > 1 && spans_.back().end.host.ns - spans_.back().start.host.ns < kShortestDeviceSpanNs) {
        spans_.pop_back();
    }
    const Span& last = spans_.back();
    const auto length_ns = static_cast<double>(host.ns - last.end.host.ns);
    const double rate = static_cast<double>(device_ns - last.end.device_ns) / length_ns;
    Span next{.start = last.end, .end = reading, .stepped = std::abs(rate - 1) > kLargestDeviceSlew};
    next.rate = next.stepped ? last.rate : rate;
    // A step hides any slew that began beside it.
    next.change = next.stepped ? kLargestDeviceSlew / 2 : std::abs(rate - last.rate);
    next.doubt = next.stepped ? last.doubt : (last.end.host.error_ns + host.error_ns) / length_ns;
    // As for a ClockStretch; but a device is slow to read, so the doubt in both rates counts too.
    next.error_ns = std::max(last.end.host.error_ns, host.error_ns) + 1 +
                    (next.change + last.change + next.doubt + last.doubt) * length_ns / next.rate;
    spans_.push_back(next);
    if (spans_.size() > kMostDeviceSpans) {
        spans_.pop_front();
    }
}

std::optional<HostInstant> DeviceClock::find(std::int64_t stamp_ns, std::int64_t oldest_ns) const {
    std::optional<HostInstant> found;
    const auto consider = [&](const Span& span, const Reading& from) {
        const double since_ns = static_cast<double>(stamp_ns - from.device_ns) / span.rate;
        if (since_ns < static_cast<double>(span.start.host.ns - from.host.ns) - span.error_ns ||
            since_ns > static_cast<double>(span.end.host.ns - from.host.ns) + span.error_ns) {
            return;
        }
        const HostInstant here{from.host.ns + std::llround(since_ns), span.error_ns};
        found = found.value_or(here);
        found->error_ns = std::max(found->error_ns, static_cast<double>(std::abs(here.ns - found->ns)) + here.error_ns);
    };
    for (auto span = spans_.rbegin(); span != spans_.rend() && span->end.host.ns >= oldest_ns; ++span) {
        consider(*span, span->end);
        if (span->stepped) {
            consider(*span, span->start);
        }
    }
    return found;
}

}  // namespace bc635
