#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/alarm/due_check.hpp"
#include "driver/alarm/plan.hpp"
#include "driver/card/card.hpp"

namespace bc635 {

/// A card's alarm, programmed and checked. The heartbeat and the strobe drive real pins, so destroying it puts back
/// what it changed. For the owner's thread; the card must outlive it.
class Alarm {
public:
    /// Throws Error, with the card as it was, if the alarm does not come as programmed. With `insist`, a V2 card's
    /// periodic pin is switched to the heartbeat if need be, which cannot be undone.
    Alarm(Card& card, const AlarmPlan& plan, bool insist);
    ~Alarm();
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;

    const AlarmPlan& plan() const noexcept { return plan_; }
    const DueTime& due() const noexcept { return due_; }
    const std::vector<std::string>& warnings() const noexcept { return warnings_; }

    /// Programs the card again, if a reset has made it forget. Throws Error.
    void reprogram();

private:
    struct OwnersStrobe {
        std::uint32_t control = 0;
        TimeWords time;
    };

    void borrow_heartbeat();
    void borrow_strobe();
    void check(bool insist);
    void put_back() noexcept;

    Card& card_;
    AlarmPlan plan_;
    DueTime due_;
    std::vector<std::string> warnings_;
    std::optional<Heartbeat> heartbeat_;
    std::optional<Heartbeat> owners_heartbeat_;
    std::optional<OwnersStrobe> owners_strobe_;
    bool took_periodic_pin_ = false;
};

}  // namespace bc635
