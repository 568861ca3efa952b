#include "driver/sources/open_transport.hpp"

#include "driver/pci/obstacles.hpp"
#include "driver/sources/held_card.hpp"
#include "driver/transport/sim_transport.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

std::unique_ptr<Transport> open_simulated_card(const MeasureOptions& options) {
    if (!options.device.empty()) {
        throw bad_input("the simulated card has no PCI address; leave out --device");
    }
    const model::Options card{.behaviour = {.drift_ppm = options.sim_drift_ppm}, .offset_ns = options.sim_offset_ns};
    // The card counts seconds from 1970 in 32 bits.
    const std::int64_t seconds = floor_div(now_ns(CLOCK_REALTIME) + card.offset_ns, kSecond);
    if (seconds < 0 || seconds >= kAllOnes) {
        throw bad_input("--sim-offset {} puts the card outside the years 1970 to 2105; choose a smaller one",
                        format_duration(card.offset_ns));
    }
    return open_sim_transport(card);
}

/// The driver is looked at before the lock is taken, so that waiting for a card never keeps `bind` from it.
std::unique_ptr<Attachment> hold_again(const PciCard& lost, const std::string& source, const SystemRoots& roots) {
    const std::optional<PciCard> card = find_card(lost.address, roots);
    if (!card) {
        throw environment_error("there is no card at {}", lost.address);
    }
    if (const std::optional<Obstacle> obstacle = find_obstacle(*card, source, roots)) {
        throw Error(Error::Kind::kEnvironment, obstacle->text());
    }
    if (card->generation != lost.generation) {
        throw environment_error("a different kind of card is at {}; restart to use it", lost.address);
    }
    return std::make_unique<HeldCard>(*card, source, roots);
}

}  // namespace

std::string_view source_to_use(const MeasureOptions& options, const PciCard& card) noexcept {
    return options.source == "auto" ? source_for_driver(card.driver) : options.source;
}

std::unique_ptr<Transport> open_card_transport(const MeasureOptions& options, const SystemRoots& roots) {
    if (options.source == "sim") {
        return open_simulated_card(options);
    }
    if (options.source == "host") {
        throw bad_input("--source host has no card; leave it out, or use --source sim");
    }
    const PciCard card = choose_card(find_cards(roots), options.device);
    const std::string source(source_to_use(options, card));
    if (source.empty()) {
        throw unbound_error(card, roots);
    }
    return make_resuming(std::make_unique<HeldCard>(card, source, roots),
                         [card, source, roots] { return hold_again(card, source, roots); });
}

}  // namespace bc635
