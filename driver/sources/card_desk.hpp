#pragma once

#include <memory>

#include "driver/alarm/card_stream.hpp"
#include "driver/control/event_watch.hpp"

namespace bc635 {

/// Answers the daemon's `card_` requests while a sampler serves the card's alarm.
class CardDesk {
public:
    CardDesk(Card& card, AlarmKind alarm, const CardHealth& health) : card_(card), alarm_(alarm), health_(health) {}

    /// As those of AlarmSource.
    std::optional<Errand> answer(const Value& request);
    bool poll();

private:
    Value time();
    Errand start_watch(const Value& request);
    Value collect_events(const Value& request);

    Card& card_;
    AlarmKind alarm_;
    const CardHealth& health_;
    std::unique_ptr<EventWatch> watch_;
    std::weak_ptr<void> starting_watch_;
    std::int64_t watch_number_ = 0;
    std::int64_t last_asked_ns_ = 0;
};

}  // namespace bc635
