#include "driver/sources/card_type.hpp"

#include <algorithm>

#include "driver/clock/card_tracker.hpp"
#include "driver/sources/card_source.hpp"

namespace bc635 {
namespace {

SourceTraits with_card_traits(SourceTraits traits) {
    traits.one_alarm = traits.takes_phase = traits.takes_alarm = true;
    traits.requests = {{"card_time", "card"},
                       {"card_info", "card"},
                       {"card_get", "card", false, {"names"}},
                       {"card_set", "card", true, {"settings"}},
                       {"card_watch", "card", true, {"input", "edge"}},
                       {"card_events", "card", true, {"watch", "stop"}}};
    return traits;
}

}  // namespace

CardType::CardType(SourceTraits own) : SourceType(with_card_traits(std::move(own))) {}

void CardType::check(const MeasureOptions& options) const {
    plan_alarm(options);
}

std::unique_ptr<AlarmSource> CardType::open(const MeasureOptions& options, const SystemRoots& roots) const {
    return std::make_unique<CardSource>(open_transport(options, roots), options);
}

std::unique_ptr<ClockFeed> CardType::open_clock(const MeasureOptions& options) const {
    return open_card_feed(open_transport(options, {}), options.reference_offset_ns);
}

const CardType& card_type(std::string_view source) {
    return std::ranges::count(simulated_card_type().traits.names, source) > 0 ? simulated_card_type() : pci_card_type();
}

std::unique_ptr<Transport> open_card_transport(const MeasureOptions& options, const SystemRoots& roots) {
    return card_type(options.source).open_transport(options, roots);
}

}  // namespace bc635
