#include "driver/sources/open_source.hpp"

#include "driver/pci/obstacles.hpp"
#include "driver/sources/card_source.hpp"
#include "driver/sources/open_transport.hpp"
#include "libbc635/measure/host_source.hpp"

namespace bc635 {

std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options, const SystemRoots& roots) {
    if (options.source == "host") {
        return open_host_source(options);
    }
    if (options.source == "auto") {
        const std::vector<PciCard> cards = find_cards(roots);
        if (cards.empty() && options.device.empty()) {
            return open_host_source(options);
        }
        // Polling measures no interrupt, so it has to be asked for by name.
        if (const PciCard card = choose_card(cards, options.device); card.driver.empty()) {
            throw unbound_error(card, roots);
        }
    }
    return std::make_unique<CardSource>(open_card_transport(options, roots), options);
}

}  // namespace bc635
