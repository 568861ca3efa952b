#include "daemon/card/card_service.hpp"

#include <algorithm>

#include "daemon/log/log.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {
namespace {

constexpr int kMostWaiting = 64;
constexpr std::int64_t kEventPollInterval = kMillisecond;
/// A client that dies must not keep the event input for ever.
constexpr std::int64_t kWatchLease = 5 * kSecond;

std::vector<std::string> texts_of(const Request& request, std::string_view key) {
    const Value& list = request.body[key];
    if (!list.is_null() && !(list.is_array() && std::ranges::all_of(list.items(), &Value::is_string))) {
        throw bad_input(R"("{}" must be an array of text)", key);
    }
    std::vector<std::string> texts;
    std::ranges::transform(list.items(), std::back_inserter(texts), &Value::as_string);
    return texts;
}

Value log_changes(Value outcome) {
    for (const Value& change : outcome["changes"].items()) {
        log(LogLevel::kInfo, "card setting {}", to_json(change));
    }
    return outcome;
}

}  // namespace

CardService::CardService(const Facilities& facilities, Measuring& measuring)
    : measuring_(measuring), polling_(facilities.loop), lease_(facilities.loop) {
    measuring.use_source({.take_up = [this, &loop = facilities.loop](AlarmSource& source) { take_up(source, loop); },
                          .let_go = [this] { let_go(); }});
    using enum Router::Access;
    Router& router = facilities.router;
    router.add("card_time", kRead,
               [this](const Request&, const Respond& respond) { respond(success_line("card", time())); });
    router.add("card_info", kRead, [this](const Request&, const Respond& respond) {
        in_turn([card = controller()]() mutable { return card.info(); }, respond,
                [this](Value info) { return info.set("conditions", source().card().transport().conditions()); });
    });
    router.add("card_get", kRead, [this](const Request& request, const Respond& respond) {
        in_turn([card = controller(), names = texts_of(request, "names")]() mutable { return card.get(names); },
                respond);
    });
    router.add("card_set", kChange, [this](const Request& request, const Respond& respond) {
        std::vector<std::string> settings = texts_of(request, "settings");
        if (settings.empty()) {
            throw bad_input(R"(the request needs "settings", such as ["jam-sync=off"])");
        }
        in_turn([card = controller(), settings]() mutable { return card.set(settings); }, respond, log_changes);
    });
    router.add("card_watch", kChange,
               [this](const Request& request, const Respond& respond) { start_watch(request, respond); });
    router.add("card_events", kChange, [this](const Request& request, const Respond& respond) {
        respond(success_line("card", collect_events(request)));
    });
}

void CardService::take_up(AlarmSource& source, EventLoop& loop) {
    stopping_ = false;
    source_ = dynamic_cast<CardSource*>(&source);
    if (source_ == nullptr) {
        return;
    }
    slot_ = source_->card().transport().conditions()["slot"];
    if (!worker_) {
        worker_ = std::make_unique<Worker>(loop);
    }
}

void CardService::let_go() {
    stop();
    earlier_faults_ += source_ != nullptr ? source_->health().faults.load() : 0;
}

CardSource& CardService::source() {
    if (source_ == nullptr) {
        throw environment_error("bc635d is measuring the host's timer, and holds no card");
    }
    return *source_;
}

CardController CardService::controller() {
    return CardController(source().card(), source().plan().kind);
}

Value CardService::time() {
    if (source().health().state == CardState::kGone) {
        throw environment_error("the card is gone or shows no valid time; see 'bc635ctl status'");
    }
    return report_card_time(source().card(), source().health().reading.latest());
}

void CardService::in_turn(std::function<Value()> work, const Respond& respond, std::function<Value(Value)> finish) {
    if (waiting_ >= kMostWaiting) {
        throw environment_error("{} requests already wait for the card's firmware; try again later", kMostWaiting);
    }
    ++waiting_;
    const auto outcome = std::make_shared<Value>();
    worker_->submit({.prepare =
                         [this] {
                             if (stopping_) {
                                 throw environment_error("bc635d is stopping, or opening the card anew");
                             }
                         },
                     .work = [outcome, work = std::move(work)] { *outcome = work(); },
                     .finish =
                         [this, outcome, respond, finish = std::move(finish)](const std::exception_ptr& error) {
                             --waiting_;
                             respond(error ? refusal_line(error)
                                           : success_line("card", finish ? finish(*outcome) : *outcome));
                         }});
}

void CardService::start_watch(const Request& request, const Respond& respond) {
    Card& card = source().card();
    const EventOptions options{request.body["input"].is_null() ? "1" : parse_event_input(request.text("input")),
                               request.body["edge"].is_null() ? "rising" : parse_event_edge(request.text("edge"))};
    if (watch_ || watch_starting_) {
        throw environment_error("another client is watching the card's events; stop it, or wait {} if it has died",
                                format_duration(kWatchLease));
    }
    const auto made = std::make_shared<std::unique_ptr<EventWatch>>();
    in_turn(
        [made, &card, options] {
            *made = std::make_unique<EventWatch>(card, options);
            return Value();
        },
        [this, respond](ReplyLine line) {
            watch_starting_ = false;
            respond(std::move(line));
        },
        [this, made](const Value&) -> Value {
            watch_ = std::move(*made);
            polling_.every(kEventPollInterval, [this] { watch_->poll(); });
            renew_lease();
            return Value::Object{{"watch", ++watch_number_}};
        });
    watch_starting_ = true;
}

Value CardService::collect_events(const Request& request) {
    if (!watch_ || request.body["watch"] != Value(watch_number_)) {
        throw environment_error(
            "that watch has ended, as one does when it is not asked for {}; its last events are lost",
            format_duration(kWatchLease));
    }
    const bool last = request.flag("stop");
    watch_->poll();
    Value events = watch_->collect();
    if (last) {
        end_watch();
    } else {
        renew_lease();
    }
    return events;
}

void CardService::renew_lease() {
    lease_.after(kWatchLease, [this] { end_watch(); });
}

void CardService::end_watch() {
    polling_.cancel();
    lease_.cancel();
    watch_.reset();
}

void CardService::add_status(Value& status) {
    if (source_ == nullptr && !measuring_.options().card_settings.empty()) {
        add_warning(status, "the card settings were not applied, since no card is in use");
    }
    if (source_ == nullptr) {
        return;
    }
    const std::uint64_t faults = earlier_faults_ + source_->health().faults;
    status.set("card", Value(status["card"]).set("slot", slot_).set("faults", faults));
    if (source_->health().state != CardState::kGone) {
        const std::int64_t card_ns =
            source_->health().reading.latest().card_time_at(source_->card().transport().clock().raw_ns());
        if (const std::optional<std::string> fault = time_of_day_fault(card_ns, host_wall_ns())) {
            add_warning(status, *fault);
        }
    }
}

void CardService::stop() {
    stopping_ = true;
    if (worker_) {
        worker_->drain();
    }
    end_watch();
}

}  // namespace bc635::daemon
