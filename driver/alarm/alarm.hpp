#pragma once

#include <mutex>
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
    /// Throws Error, with the card put back, if the alarm does not come as programmed. With `insist`, a V2 card's
    /// periodic pin is switched to the heartbeat if need be, which cannot be undone. A new heartbeat is checked only
    /// after the card's next second, since a card may load its dividers no sooner.
    Alarm(Card& card, const AlarmPlan& plan, bool insist);
    ~Alarm();
    Alarm(const Alarm&) = delete;
    Alarm& operator=(const Alarm&) = delete;

    const AlarmPlan& plan() const noexcept { return plan_; }
    const DueTime& due() const noexcept { return due_; }
    const std::vector<std::string>& warnings() const noexcept { return warnings_; }

    /// Programs the card again, if a reset has made it forget. Any thread may call it. Throws Error.
    void reprogram();
    /// Ends the alarm for good, and says what could not be put back.
    std::optional<std::string> put_back() noexcept;

private:
    struct OwnersStrobe {
        std::uint32_t control = 0;
        TimeWords time;
    };

    void borrow_heartbeat();
    void borrow_strobe();
    void put_back_strobe();
    void check(bool insist);

    Card& card_;
    AlarmPlan plan_;
    DueTime due_;
    std::vector<std::string> warnings_;
    std::optional<Heartbeat> heartbeat_;
    std::optional<Heartbeat> owners_heartbeat_;
    std::optional<OwnersStrobe> owners_strobe_;
    bool took_periodic_pin_ = false;
    std::mutex programming_;
    bool ended_ = false;
};

}  // namespace bc635
