#pragma once

#include "driver/card/card.hpp"
#include "driver/card/reading.hpp"
#include "engine/clock/feed.hpp"
#include "engine/clock/tracker.hpp"

namespace bc635 {

/// How often `ReferenceFacts` are worth reading again.
inline constexpr std::int64_t kReferenceFactsLife = kMinute;

/// A card can be locked and yet years out: plain IRIG B carries no year, and old GPS firmware loses 1024 weeks.
constexpr bool years_apart(std::int64_t card_unix_ns, std::int64_t host_unix_ns) noexcept {
    return card_unix_ns - host_unix_ns > 364 * kDay || host_unix_ns - card_unix_ns > 364 * kDay;
}

/// Waits for the firmware, and never latches. Throws Error.
ReferenceFacts read_reference_facts(Card& card);

/// Turns a card's readings into a model of its clock. It makes no bus access.
class CardTracker : public ClockTracker {
public:
    explicit CardTracker(const TransportInfo& way);

    /// A reading may be given more than once.
    void add(const Reading& reading);
    void learn(const ReferenceFacts& facts);

    /// Only after the first reading. `scale_is_sure` is false while the way from the registers to UTC rests on a guess.
    ClockModel model(bool scale_is_sure, std::int64_t host_unix_ns) const;
    ClockModel update() override { return model(scale_is_sure(), now_ns(CLOCK_REALTIME)); }

private:
    bool simulated_;
};

/// The card's time without a daemon. It changes nothing on the card. Throws Error.
std::unique_ptr<ClockFeed> open_card_feed(std::unique_ptr<Transport> transport, std::int64_t reference_offset_ns);

}  // namespace bc635
