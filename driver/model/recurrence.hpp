// Instants that repeat, so that any number of them can be counted in one step.
#pragma once

#include <cstdint>

#include "driver/model/calendar.hpp"

namespace bc635::model {

/// The instants origin_ns + k * period_ns, for every whole k.
struct Recurrence {
    std::int64_t period_ns;
    std::int64_t origin_ns;

    [[nodiscard]] std::int64_t last_until(std::int64_t time_ns) const {
        return time_ns - floor_mod(time_ns - origin_ns, period_ns);
    }

    [[nodiscard]] std::int64_t first_after(std::int64_t time_ns) const { return last_until(time_ns) + period_ns; }

    /// How many fall after the first time and no later than the second.
    [[nodiscard]] std::uint64_t count(std::int64_t after_ns, std::int64_t until_ns) const {
        return until_ns > after_ns ? (last_until(until_ns) - last_until(after_ns)) / period_ns : 0;
    }

    [[nodiscard]] Recurrence later_by(std::int64_t delay_ns) const { return {period_ns, origin_ns + delay_ns}; }
};

}  // namespace bc635::model
