#pragma once

#include <memory>

#include "driver/card/transport.hpp"
#include "engine/clock/feed.hpp"

namespace bc635 {

/// The card's time without a daemon. It changes nothing on the card. Throws Error.
std::unique_ptr<ClockFeed> open_card_feed(std::unique_ptr<Transport> transport, std::int64_t reference_offset_ns = 0);

}  // namespace bc635
