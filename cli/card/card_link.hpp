#pragma once

#include <bc635/client.hpp>

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/context.hpp"
#include "driver/control/event_watch.hpp"
#include "engine/measure/options.hpp"

namespace bc635::cli {

/// The daemon, if one listens and holds the card that the options name.
std::optional<Client> daemon_with_card(const Context& context, const MeasureOptions& options);

/// A card, through the daemon that holds it or else directly. The replies are the same. Every call throws Error.
class CardLink {
public:
    CardLink(const Context& context, const MeasureOptions& options);
    ~CardLink();

    bool through_daemon() const noexcept { return daemon_.has_value(); }

    Value info();
    Value time();
    Value get(const std::vector<std::string>& names);
    Value set(const std::vector<std::string>& assignments);

    /// The watch lasts as long as the link.
    void watch(const EventOptions& options);
    Value events();

private:
    Value ask(const char* command, Value members = {});

    std::optional<Client> daemon_;
    Value daemon_watch_;
    std::unique_ptr<Card> card_;
    std::unique_ptr<EventWatch> watch_;
};

}  // namespace bc635::cli
