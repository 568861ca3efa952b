#pragma once

#include "driver/card/card.hpp"
#include "driver/card/reading.hpp"
#include "engine/clock/estimator.hpp"

namespace bc635 {

/// How often `ReferenceFacts` are worth reading again.
inline constexpr std::int64_t kReferenceFactsLife = kMinute;

/// A card can be locked and yet years out: plain IRIG B carries no year, and old GPS firmware loses 1024 weeks.
constexpr bool years_apart(std::int64_t card_unix_ns, std::int64_t host_unix_ns) noexcept {
    return card_unix_ns - host_unix_ns > 364 * kDay || host_unix_ns - card_unix_ns > 364 * kDay;
}

/// What only the card's firmware can tell.
struct ReferenceFacts {
    bool gives_time_of_day = false;  ///< A time code or GPS. In the other modes somebody has set the seconds.
    bool runs_free = false;          ///< It has no reference, whatever its status bits say.
    LeapSecond leap;

    /// May wait for the firmware, and never latches. Throws Error.
    static ReferenceFacts read(Card& card);
};

/// Turns a card's readings into a model of its clock. It makes no bus access.
class CardTracker {
public:
    explicit CardTracker(const TransportInfo& way);

    /// A reading may be given more than once.
    void add(const Reading& reading);
    void learn(const ReferenceFacts& facts);

    /// Only after the first reading. `scale_is_sure` is false while the way from the registers to UTC rests on a guess.
    ClockModel model(bool scale_is_sure, std::int64_t host_unix_ns) const;
    std::uint64_t surprises() const noexcept { return estimator_.surprises(); }

private:
    ClockEstimator estimator_;
    bool simulated_;
    ReferenceFacts facts_;
    std::uint8_t status_ = BC635_STATUS_UNSYNCHRONISED;
};

}  // namespace bc635
