// What a user is told when the card's alarm fails: what was seen, and what to try.
#pragma once

#include <cstdint>
#include <string>

#include "driver/alarm/plan.hpp"

namespace bc635 {

/// As far as a few pulses can tell.
bool is_same_rate(std::int64_t period_ns, std::int64_t seen_period_ns) noexcept;

std::string describe_wrong_rate(std::int64_t period_ns, std::int64_t seen_period_ns);
std::string describe_stuck_status(AlarmKind kind);
/// `raised`: the alarm's bit in INTSTAT was set.
std::string describe_silence(AlarmKind kind, bool raised, const TransportInfo& way);

}  // namespace bc635
