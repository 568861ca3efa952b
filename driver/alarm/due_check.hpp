// An error in an alarm's due time looks just like latency, so the card's own clock is asked when alarms really come.
#pragma once

#include <cstdint>
#include <optional>

#include "driver/alarm/plan.hpp"
#include "driver/card/card.hpp"

namespace bc635 {

enum class HeartbeatEdge : std::uint8_t { kUnknown, kRising, kFalling };

struct DueTime {
    std::int64_t edge_ns = 0;         ///< Where the interrupting edge lies, from the programmed time.
    std::int64_t error_ns = 0;        ///< From that edge to the alarm; 0 if the check cannot tell them apart.
    std::int64_t uncertainty_ns = 0;  ///< The alarm comes within this of the sum of those two.
    std::int64_t bus_read_ns = 0;     ///< What one read of the card takes. The uncertainty is never less.
    HeartbeatEdge edge = HeartbeatEdge::kUnknown;

    std::int64_t offset_ns() const noexcept { return edge_ns + error_ns; }
};

/// Polls the alarm's status bit between latches of the time. A heartbeat must already be running, as `heartbeat`.
/// It takes a few alarms, so up to a second at 1 Hz, and more if the host is too busy to watch or the alarm is wrong.
/// Returns nothing if no alarm comes. Throws Error if alarms come at another rate or more than 1 ms from their time,
/// if their status will not clear, or if the card goes.
std::optional<DueTime> check_due_time(Card& card, const AlarmPlan& plan, std::optional<Heartbeat> heartbeat);

/// The heartbeat's real period, by the card's clock. Nothing if it does not pulse twice in `patience_ns`.
/// Throws Error.
std::optional<std::int64_t> measure_heartbeat(Card& card, std::int64_t patience_ns);

/// Sleeps until the card's clock has turned a second. Throws Error.
void await_next_second(Card& card);

}  // namespace bc635
