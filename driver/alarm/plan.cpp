#include "driver/alarm/plan.hpp"

#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kShortestCardPeriod = 10 * kMicrosecond;
/// The decimal strobe ignores the day, so a much longer period could match a day early.
constexpr std::int64_t kLongestCardPeriod = 12 * kHour;

/// The 1PPS changes no output, and the heartbeat needs no re-arming. Only the strobe is sure to meet a phase, since
/// either edge of the heartbeat may interrupt.
AlarmKind gentlest_alarm(const AlarmPlan& plan, bool phase_given) noexcept {
    if (plan.period_ns == kSecond && plan.phase_ns == 0) {
        return AlarmKind::kPps;
    }
    return !phase_given && heartbeat_for(plan.period_ns) ? AlarmKind::kHeartbeat : AlarmKind::kStrobe;
}

AlarmKind named_alarm(const std::string& name) {
    for (const AlarmKind kind : {AlarmKind::kPps, AlarmKind::kHeartbeat, AlarmKind::kStrobe}) {
        if (name == alarm_name(kind)) {
            return kind;
        }
    }
    throw bad_input("{} is not an alarm; choose auto, heartbeat, strobe or pps", quote(name));
}

}  // namespace

const char* alarm_name(AlarmKind kind) noexcept {
    return kind == AlarmKind::kPps ? "pps" : kind == AlarmKind::kHeartbeat ? "heartbeat" : "strobe";
}

std::uint32_t interrupt_source(AlarmKind kind) noexcept {
    return kind == AlarmKind::kPps         ? interrupt_bit::kPps
           : kind == AlarmKind::kHeartbeat ? interrupt_bit::kHeartbeat
                                           : interrupt_bit::kStrobe;
}

/// The smallest n2 puts the two edges furthest apart, which makes them easiest to tell apart. A divider of 2 is
/// reported to be unreliable when synchronised, so it is never used.
std::optional<Heartbeat> heartbeat_for(std::int64_t period_ns) noexcept {
    if (period_ns <= 0 || period_ns % kMicrosecond != 0 || kSecond % period_ns != 0) {
        return std::nullopt;
    }
    const std::int64_t product = period_ns / kMicrosecond;
    for (std::int64_t n2 = 3; n2 * 3 <= product; ++n2) {
        if (product % n2 == 0 && product / n2 <= UINT16_MAX) {
            return Heartbeat{true, static_cast<std::uint16_t>(product / n2), static_cast<std::uint16_t>(n2)};
        }
    }
    return std::nullopt;
}

AlarmPlan plan_alarm(const MeasureOptions& options) {
    AlarmPlan plan{.period_ns = options.period_ns.value_or(kSecond)};
    const std::string period = format_duration(plan.period_ns);
    if (plan.period_ns < kShortestCardPeriod || plan.period_ns > kLongestCardPeriod) {
        throw bad_input("the card cannot give a period of {}; choose one from {} to {}", period,
                        format_duration(kShortestCardPeriod), format_duration(kLongestCardPeriod));
    }
    if (options.phase_ns.value_or(0) >= plan.period_ns) {
        throw bad_input("--phase must be less than the period of {}", period);
    }
    plan.phase_ns = floor_mod(options.phase_ns.value_or(0), plan.period_ns);
    if (plan.period_ns % kMicrosecond != 0 || plan.phase_ns % kMicrosecond != 0) {
        throw bad_input("the card's alarms fall on whole microseconds; round --period and --phase to those");
    }
    plan.kind =
        options.alarm == "auto" ? gentlest_alarm(plan, options.phase_ns.has_value()) : named_alarm(options.alarm);
    if (plan.kind == AlarmKind::kPps && plan.period_ns != kSecond) {
        throw bad_input("the 1PPS cannot give a period of {}; use --period 1s, or --alarm auto", period);
    }
    if (plan.kind == AlarmKind::kHeartbeat && !heartbeat_for(plan.period_ns)) {
        throw bad_input(
            "the heartbeat cannot give a period of {}: it needs one from 16us up that divides a second, such as 1ms; "
            "use --alarm strobe",
            period);
    }
    if (plan.kind != AlarmKind::kStrobe && plan.phase_ns != 0) {
        throw bad_input("--alarm {} is tied to the start of the second; use --alarm strobe for a phase",
                        alarm_name(plan.kind));
    }
    return plan;
}

}  // namespace bc635
