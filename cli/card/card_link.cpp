#include "cli/card/card_link.hpp"

#include <bc635/error.hpp>

#include "driver/card/time_reader.hpp"
#include "driver/control/controller.hpp"
#include "driver/sources/card_type.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

std::optional<Client> daemon_with_card(const Context& context, const MeasureOptions& options) {
    std::optional<Client> client;
    try {
        client.emplace(context.folders.run);
    } catch (const Error&) {
        if (!context.measurement.empty()) {
            throw;
        }
        // If a daemon that cannot be reached has the card, opening it will say so.
        return std::nullopt;
    }
    const auto holds_it = [&](const Value& status) {
        return status["card"].is_object() && (options.device.empty() || status["card"]["slot"] == options.device) &&
               (!options.names_source() || &card_type(options.source) == &card_type(status["source"].as_string()));
    };
    client->select(context.measurement);
    const Value status = client->status();
    if (holds_it(status)) {
        return client;
    }
    if (!context.measurement.empty()) {
        throw environment_error("the measurement {} holds no such card; see 'bc635ctl status'",
                                quote(context.measurement));
    }
    for (const Value& other : status["measurements"].items()) {
        if (holds_it(other)) {
            client->select(other["name"].as_string());
            return client;
        }
    }
    return std::nullopt;
}

CardLink::CardLink(const Context& context, const MeasureOptions& options)
    : daemon_(daemon_with_card(context, options)),
      card_(daemon_ ? nullptr : std::make_unique<Card>(open_card_transport(options))) {}

CardLink::~CardLink() {
    try {
        if (!daemon_watch_.is_null()) {
            ask("card_events", daemon_watch_.set("stop", true));
        }
    } catch (const std::exception&) {
        // The daemon ends by itself a watch that nobody asks for.
    }
}

Value CardLink::ask(const char* command, Value members) {
    return daemon_->request(members.set("cmd", command))["card"];
}

Value CardLink::info() {
    return daemon_ ? ask("card_info")
                   : CardController(*card_).info().set("conditions", card_->transport().conditions());
}

Value CardLink::time() {
    return daemon_ ? ask("card_time") : report_card_time(*card_, TimeReader(*card_).require());
}

Value CardLink::get(const std::vector<std::string>& names) {
    return daemon_ ? ask("card_get", Value::Object{{"names", names}}) : CardController(*card_).get(names);
}

Value CardLink::set(const std::vector<std::string>& assignments) {
    return daemon_ ? ask("card_set", Value::Object{{"settings", assignments}})
                   : CardController(*card_).set(assignments);
}

void CardLink::watch(const EventOptions& options) {
    if (daemon_) {
        daemon_watch_ = ask("card_watch", Value::Object{{"input", options.input}, {"edge", options.edge}});
    } else {
        watch_ = std::make_unique<EventWatch>(*card_, options);
    }
}

Value CardLink::events() {
    if (daemon_) {
        return ask("card_events", daemon_watch_);
    }
    watch_->poll();
    return watch_->collect();
}

}  // namespace bc635::cli
