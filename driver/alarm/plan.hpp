// Which of the card's alarms suits the options. Nothing here touches a card.
#pragma once

#include <cstdint>
#include <optional>

#include "driver/card/card.hpp"
#include "engine/measure/options.hpp"

namespace bc635 {

enum class AlarmKind : std::uint8_t { kPps, kHeartbeat, kStrobe };

/// As for --alarm.
const char* alarm_name(AlarmKind kind) noexcept;
/// One of `interrupt_bit`.
std::uint32_t interrupt_source(AlarmKind kind) noexcept;

struct AlarmPlan {
    AlarmKind kind = AlarmKind::kPps;
    std::int64_t period_ns = 0;
    std::int64_t phase_ns = 0;  ///< From 0 up to the period.
};

/// Throws Error if the alarm that the options name cannot give their period and phase.
AlarmPlan plan_alarm(const MeasureOptions& options);

/// Synchronised dividers for the period, or nothing unless it is a whole number of hertz that they can make.
std::optional<Heartbeat> heartbeat_for(std::int64_t period_ns) noexcept;

}  // namespace bc635
