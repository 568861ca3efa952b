#pragma once

#include "daemon/chrony/chrony_service.hpp"
#include "daemon/history/history.hpp"

namespace bc635::daemon {

/// Keeps the card's offset and chrony's samples in the history: once a minute, and within a second of a change of
/// state.
class TimeJournal final : public Service {
public:
    TimeJournal(const Facilities& facilities, ClockService& clock, ChronyService& chrony, History& history);

private:
    void look();

    ClockService& clock_;
    ChronyService& chrony_;
    History& history_;
    Value state_;
    std::int64_t due_ns_ = 0;
    Timer looking_;
};

}  // namespace bc635::daemon
