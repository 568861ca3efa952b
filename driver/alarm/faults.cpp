#include "driver/alarm/faults.hpp"

#include <fmt/core.h>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

std::string hertz_of(std::int64_t period_ns) {
    const double hertz = static_cast<double>(kSecond) / static_cast<double>(period_ns);
    return format_decimal(hertz, hertz >= 1000 ? 0 : hertz >= 100 ? 1 : hertz >= 10 ? 2 : 3) + " Hz";
}

std::string describe_heartbeat(std::int64_t period_ns, std::string_view seen) {
    return fmt::format("the card's heartbeat was set to {} and {}, so it cannot time latency; use --alarm strobe",
                       hertz_of(period_ns), seen);
}

}  // namespace

std::string describe_wrong_rate(std::int64_t period_ns, std::int64_t seen_period_ns) {
    return describe_heartbeat(period_ns, "pulses at about " + hertz_of(seen_period_ns));
}

std::string describe_untimely_pulses(std::int64_t period_ns, std::string_view proof) {
    return describe_heartbeat(period_ns, fmt::format("left its due times ({})", proof));
}

std::string describe_stuck_status(AlarmKind kind) {
    return fmt::format(
        "the status of the card's {} alarm will not clear, so its interrupt has been masked; try another --alarm, or "
        "cycle the power",
        alarm_name(kind));
}

std::string describe_silence(AlarmKind kind, bool raised, const TransportInfo& way) {
    if (!raised) {
        return fmt::format(
            "the card did not raise its {} alarm: its bit in INTSTAT stayed clear; try another --alarm{}",
            alarm_name(kind),
            way.delivery == Delivery::kPolled
                ? ", or --source uio, since a card may set that bit only while it is unmasked"
                : ", and run 'bc635ctl card selftest'");
    }
    return fmt::format(
        "the card raised its {} alarm, but no interrupt arrived; see that no real-time task starves its IRQ thread, "
        "or try a slot with a line of its own, or --source poll{}",
        alarm_name(kind),
        way.generation == Generation::kV2 ? "; on this V2 card, also look at the bridge's INTCSR, at BAR1 + 0x4C" : "");
}

}  // namespace bc635
