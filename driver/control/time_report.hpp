#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "driver/card/card.hpp"
#include "driver/card/reading.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// A locked card is this close to a time code, and closer to any other reference.
inline constexpr std::int64_t kLockedWithin = 5 * kMicrosecond;

/// The host's idea of UTC, in nanoseconds since 1970.
using WallClock = std::function<std::int64_t()>;
std::int64_t host_wall_ns() noexcept;

/// The card's `model`, its `source`, and whether it is `simulated`, with which every report begins.
Value card_heading(Card& card);

/// What is wrong, and the fix, if the card's time is far from the host's.
std::optional<std::string> time_of_day_fault(std::int64_t card_ns, std::int64_t host_ns,
                                             std::int64_t reference_offset_ns = 0);

/// The card's time now, carried forward from the reading, with its lock state, its error bounds and warnings.
/// It makes no bus access.
Value report_card_time(Card& card, const Reading& reading, const WallClock& wall = host_wall_ns);

}  // namespace bc635
