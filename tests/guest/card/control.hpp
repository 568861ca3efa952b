// What a test can ask of the card, in JSON. The other end is rig/card.py.
#pragma once

#include <bc635/value.hpp>

#include "tests/guest/card/device.hpp"

namespace bc635::guest {

class Control {
public:
    explicit Control(Device& device) : device_(device), card_(device.card()) {}

    /// Throws Error for a request that it does not understand.
    Value answer(const Value& request);

private:
    Device& device_;
    model::CardModel& card_;
    std::uint64_t inspections_ = 0;  ///< calls of `state`, whose register reads are left out of the tallies

    Value tallies();
    Value state();
    Value inject_event(const Value& request);
};

}  // namespace bc635::guest
