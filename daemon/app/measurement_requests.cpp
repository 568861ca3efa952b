// Takes each request to the measurement or loop that it names, and gives their status.
#include <algorithm>

#include "daemon/app/measurements.hpp"
#include "daemon/service/names.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/client/protocol.hpp"

namespace bc635::daemon {

void Measurements::add_routes() {
    using enum Router::Access;
    Router& router = facilities_.router;
    const auto store_does = [this](void (Store::*answer)(const Request&, const Respond&)) {
        return [this, answer](const Request& request, const Respond& respond) {
            (store_for(request).*answer)(request, respond);
        };
    };
    router.before_queries([this] { collect(); });
    router.add_query("histogram", "result", [this](const Request& asked) { return store_for(asked).histogram(); });
    router.add_query("spikes", "spikes", [this](const Request& asked) { return store_for(asked).spikes(); });
    router.divert("histogram", "last", [this](const Request& request, const Respond& respond) {
        const std::int64_t last_ns = window_of(request);
        OwnLoop* loop = chosen_loop(request);
        const Store& store = loop != nullptr ? loop->store() : chosen(request).parts->store;
        if (store.remembers(last_ns) || !history_.reaches_beyond_memory(last_ns > kDay)) {
            store_for(request).window(request, respond);
        } else {
            history_.answer(request, respond);
        }
    });
    history_.serve_spans();
    router.add("save", kChange, store_does(&Store::save), {"name", "force"});
    router.add("reset", kChange, store_does(&Store::reset));
    add_source_requests(router, [this](const Request& request) -> SourceKeeper& { return running(request).keeper; });
    state_.serve(facilities_);
}

OwnLoop* Measurements::chosen_loop(const Request& request) const {
    const Value& name = request.body["measurement"];
    const bool may_be_loop = name.is_string() && std::ranges::count(list_, name.as_string(), &Entry::name) == 0;
    return may_be_loop ? loops_.find(name.as_string()) : nullptr;
}

/// A loop's run still answers when its program has gone.
Store& Measurements::store_for(const Request& request) const {
    OwnLoop* loop = chosen_loop(request);
    return loop != nullptr ? loop->store() : running(request).store;
}

const Measurements::Entry& Measurements::chosen(const Request& request) const {
    if (request.body["measurement"].is_null()) {
        return list_.front();
    }
    const std::string& name = request.text("measurement");
    if (const auto found = std::ranges::find(list_, name, &Entry::name); found != list_.end()) {
        return *found;
    }
    if (loops_.find(name) != nullptr) {
        throw bad_input("{} is an application's loop, which has no card or other source to ask", quote(name));
    }
    std::vector<std::string> names = mapped(list_, &Entry::name);
    names[0] = names[0].empty() ? "one, without a name" : names[0];
    std::ranges::transform(loops_.list(), std::back_inserter(names), [](const auto& loop) { return loop->name(); });
    throw Refusal(refusal::kNotFound,
                  fmt::format("no measurement is named {}; the daemon has {}", quote(name), join(names, ", ")));
}

/// What one that has failed measured earlier must not pass for live.
Measurements::Parts& Measurements::running(const Request& request) const {
    const Entry& entry = chosen(request);
    if (!entry.parts->measuring.running()) {
        throw environment_error("{}", about(entry.name, entry.parts->measuring.failure()));
    }
    return *entry.parts;
}

Value Measurements::Parts::status() {
    Value status = Value::Object{};
    measuring.add_status(status);
    store.add_status(status);
    if (measuring.running()) {
        keeper.add_status(status);
    }
    return status;
}

void Measurements::add_chosen_status(Value& status, const Request& request) {
    OwnLoop* loop = chosen_loop(request);
    const std::string& name = loop != nullptr ? loop->name() : chosen(request).name;
    if (!name.empty()) {
        status.set("measurement", name);
    }
    status.update(loop != nullptr ? loop->status() : chosen(request).parts->status());
    if (!name.empty()) {
        status.set("warnings", Value::Array{});  // They come with those of all the others.
    }
}

void Measurements::add_status(Value& status) {
    loops_.add_status(status);
    if (list_.front().name.empty() && loops_.list().empty()) {
        return;
    }
    Value all;
    const auto add = [&](const std::string& name, const Value& facts, const std::string& crowding) {
        Value own = Value::Object{{"name", unless_empty(name)}, {"warnings", Value::Array{}}};
        add_warning(own.update(facts), crowding);
        for (const Value& warning : own["warnings"].items()) {
            add_warning(status,
                        status["measurement"].is_null() && name.empty() ? "" : about(name, warning.as_string()));
        }
        all.push(std::move(own));
    };
    for (const Entry& entry : list_) {
        add(entry.name, entry.parts->status(), entry.crowding);
    }
    for (const auto& loop : loops_.list()) {
        add(loop->name(), loop->status(), "");
    }
    status.set("clock_measurement", unless_empty(clock_name_)).set("measurements", std::move(all));
}

}  // namespace bc635::daemon
