#pragma once

#include <optional>

#include "driver/card/card.hpp"
#include "driver/card/reading.hpp"

namespace bc635 {

/// Turns one thread's latches, in order, into UTC. It keeps track of the year, which the decimal registers lack.
class TimeReader {
public:
    explicit TimeReader(Card& card) noexcept : card_(card) {}

    /// Nothing if the card is gone or shows no valid time.
    std::optional<Reading> decode(const Latch& latch) noexcept;
    /// Latches and decodes. Only for the thread that owns the latch.
    std::optional<Reading> read() noexcept;
    /// The same, but throws Error instead of giving nothing.
    Reading require();

private:
    void follow_year(TimeWords words) noexcept;

    Card& card_;
    int year_ = 0;
    std::optional<TimeWords> previous_;  ///< The last valid decimal time.
};

}  // namespace bc635
