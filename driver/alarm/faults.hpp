// What a user is told when the card's alarm fails: what was seen, and what to try.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "driver/alarm/plan.hpp"

namespace bc635 {

std::string describe_wrong_rate(std::int64_t period_ns, std::int64_t seen_period_ns);
/// For a rate that was wrong too slightly or too briefly to be measured. `proof` is what was seen instead.
std::string describe_untimely_pulses(std::int64_t period_ns, std::string_view proof);
std::string describe_stuck_status(AlarmKind kind);
/// `raised`: the alarm's bit in INTSTAT was set.
std::string describe_silence(AlarmKind kind, bool raised, const TransportInfo& way);

}  // namespace bc635
