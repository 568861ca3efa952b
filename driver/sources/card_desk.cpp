#include "driver/sources/card_desk.hpp"

#include <algorithm>

#include "driver/control/controller.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"

namespace bc635 {
namespace {

/// A client that dies must not keep the event input for ever.
constexpr std::int64_t kWatchLease = 5 * kSecond;

std::vector<std::string> texts_of(const Value& request, std::string_view key) {
    const Value& list = request[key];
    if (!list.is_null() && !(list.is_array() && std::ranges::all_of(list.items(), &Value::is_string))) {
        throw bad_input(R"("{}" must be an array of text)", key);
    }
    return mapped(list.items(), &Value::as_string);
}

std::string text_or(const Value& request, std::string_view key, const std::string& otherwise) {
    if (!request[key].is_null() && !request[key].is_string()) {
        throw bad_input(R"("{}" must be text)", key);
    }
    return request[key].is_null() ? otherwise : request[key].as_string();
}

}  // namespace

std::optional<Errand> CardDesk::answer(const Value& request) {
    const Value& command = request["cmd"];
    CardController controller(card_, alarm_);
    if (command == "card_info") {
        return Errand{[=]() mutable { return controller.info(); },
                      [this](Value info) { return info.set("conditions", card_.transport().conditions()); }};
    }
    if (command == "card_get") {
        return Errand{[=, names = texts_of(request, "names")]() mutable { return controller.get(names); }};
    }
    if (command == "card_set") {
        const std::vector<std::string> settings = texts_of(request, "settings");
        if (settings.empty()) {
            throw bad_input(R"(the request needs "settings", such as ["jam-sync=off"])");
        }
        return Errand{[=]() mutable { return controller.set(settings); }};
    }
    if (command == "card_time") {
        return Errand{.finish = [this](const Value&) { return time(); }};
    }
    if (command == "card_events") {
        return Errand{.finish = [this, request](const Value&) { return collect_events(request); }};
    }
    return command == "card_watch" ? std::optional(start_watch(request)) : std::nullopt;
}

Value CardDesk::time() {
    if (health_.state == CardState::kGone) {
        throw environment_error("the card is gone or shows no valid time; see 'bc635ctl status'");
    }
    return report_card_time(card_, health_.reading.latest());
}

Errand CardDesk::start_watch(const Value& request) {
    const EventOptions options{parse_event_input(text_or(request, "input", EventOptions().input)),
                               parse_event_edge(text_or(request, "edge", EventOptions().edge))};
    if (watch_ || !starting_watch_.expired()) {
        throw environment_error("another client is watching the card's events; stop it, or wait {} if it has died",
                                format_duration(kWatchLease));
    }
    const auto made = std::make_shared<std::unique_ptr<EventWatch>>();
    starting_watch_ = made;
    return {[this, made, options] {
                *made = std::make_unique<EventWatch>(card_, options);
                return Value();
            },
            [this, made](const Value&) -> Value {
                // For the whole process, so that a number never names the watch of a later source, or another's.
                static std::atomic<std::int64_t> watches = 0;
                watch_ = std::move(*made);
                watch_number_ = ++watches;
                last_asked_ns_ = now_ns(CLOCK_MONOTONIC);
                return Value::Object{{"watch", watch_number_}};
            }};
}

Value CardDesk::collect_events(const Value& request) {
    if (!watch_ || request["watch"] != Value(watch_number_)) {
        throw environment_error(
            "that watch has ended, as one does when it is not asked for {}; its last events are lost",
            format_duration(kWatchLease));
    }
    if (!request["stop"].is_null() && !request["stop"].is_bool()) {
        throw bad_input(R"("stop" must be true or false)");
    }
    watch_->poll();
    Value events = watch_->collect();
    last_asked_ns_ = now_ns(CLOCK_MONOTONIC);
    if (request["stop"] == Value(true)) {
        watch_.reset();
    }
    return events;
}

bool CardDesk::poll() {
    if (watch_ && now_ns(CLOCK_MONOTONIC) - last_asked_ns_ < kWatchLease) {
        watch_->poll();
    } else {
        watch_.reset();
    }
    return watch_ != nullptr;
}

}  // namespace bc635
