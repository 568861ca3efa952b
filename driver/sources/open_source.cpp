#include "driver/sources/open_source.hpp"

#include "driver/pci/obstacles.hpp"
#include "driver/sources/card_source.hpp"
#include "driver/sources/open_transport.hpp"
#include "engine/measure/host_source.hpp"

namespace bc635 {

std::optional<PciCard> card_to_use(const MeasureOptions& options, const SystemRoots& roots) {
    if (options.source == "host" || options.source == "sim") {
        return std::nullopt;
    }
    const std::vector<PciCard> cards = find_cards(roots);
    if (options.source == "auto" && cards.empty() && options.device.empty()) {
        return std::nullopt;
    }
    return choose_card(cards, options.device);
}

std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options, const SystemRoots& roots) {
    const std::optional<PciCard> card = card_to_use(options, roots);
    if (!card && options.source != "sim") {
        return open_host_source(options);
    }
    // Polling measures no interrupt, so it has to be asked for by name.
    if (card && options.source == "auto" && card->driver.empty()) {
        throw unbound_error(*card, roots);
    }
    return std::make_unique<CardSource>(open_card_transport(options, roots), options);
}

}  // namespace bc635
