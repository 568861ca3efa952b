#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "daemon/measuring/measuring.hpp"
#include "daemon/service/service.hpp"
#include "driver/control/controller.hpp"
#include "driver/control/event_watch.hpp"
#include "driver/sources/card_source.hpp"

namespace bc635::daemon {

/// Answers the card's requests. The firmware can take seconds, so it has a thread of its own.
class CardService final : public Service {
public:
    CardService(const Facilities& facilities, Measuring& measuring);

    void add_status(Value& status) override;
    void stop() override;

private:
    void take_up(AlarmSource& source, EventLoop& loop);
    void let_go();
    CardSource& source();
    CardController controller();
    Value time();
    /// Runs `work` on the card's thread, then answers on the loop with what `finish` makes of its value.
    void in_turn(std::function<Value()> work, const Respond& respond, std::function<Value(Value)> finish = {});

    void start_watch(const Request& request, const Respond& respond);
    Value collect_events(const Request& request);
    void renew_lease();
    void end_watch();

    const Measuring& measuring_;
    CardSource* source_ = nullptr;
    Value slot_;
    std::uint64_t earlier_faults_ = 0;  ///< Of the sources that reloads have replaced.
    std::unique_ptr<EventWatch> watch_;
    std::int64_t watch_number_ = 0;
    bool watch_starting_ = false;
    Timer polling_;
    Timer lease_;
    int waiting_ = 0;
    bool stopping_ = false;
    std::unique_ptr<Worker> worker_;  ///< Only once there has been a card.
};

}  // namespace bc635::daemon
