#pragma once

#include <bc635/value.hpp>

#include <string>

#include "daemon/loop/event_loop.hpp"
#include "daemon/loop/worker.hpp"
#include "daemon/service/router.hpp"
#include "libbc635/client/folders.hpp"

namespace bc635::daemon {

/// What the daemon lends to every service, for the service's whole life.
struct Facilities {
    EventLoop& loop;
    Router& router;
    Worker& worker;
    const Folders& folders;  ///< They exist, and are locked.
};

/// A part of the daemon, in a folder of its own. Its constructor adds its requests to the router and sets its timers.
/// A member of Options and a line in `configurable_settings` give it settings; a line in Daemon's constructor starts
/// it.
class Service {
public:
    Service() = default;
    Service(const Service&) = delete;
    Service& operator=(const Service&) = delete;
    virtual ~Service() = default;

    virtual void add_status(Value& /*status*/) {}
    /// The loop has ended. Services are stopped in the order in which they started, and destroyed in reverse.
    virtual void stop() {}
};

/// For `add_status`: something that the operator should act on, if there is anything.
inline void add_warning(Value& status, const std::optional<std::string>& warning) {
    if (warning && !warning->empty()) {
        Value warnings = status["warnings"];
        warnings.push(warning);
        status.set("warnings", std::move(warnings));
    }
}

/// Makes the reply on the worker's thread, and refuses the request if that throws.
inline Task reply_task(const Respond& respond, const std::function<ReplyLine()>& make, Action prepare = {}) {
    const auto reply = std::make_shared<ReplyLine>();
    return {std::move(prepare), [reply, make] { *reply = make(); },
            [reply, respond](const std::exception_ptr& error) { respond(error ? refusal_line(error) : *reply); }};
}

/// Makes the folder if it is missing, and keeps other daemons out of it for as long as the descriptor is open.
/// `role` is as in --ROLE-dir. Throws Error, naming the holder.
Fd lock_folder(const Path& folder, std::string_view role, mode_t mode);

/// Takes every step, and then throws what the first that failed threw. At a stop, one failure must not cost the last
/// checkpoint, nor keep another service from putting back what it changed.
inline void carry_out_all(const std::vector<Action>& steps) {
    std::exception_ptr first_failure;
    for (const Action& step : steps) {
        try {
            step();
        } catch (const std::exception&) {
            first_failure = first_failure ? first_failure : std::current_exception();
        }
    }
    if (first_failure) {
        std::rethrow_exception(first_failure);
    }
}

}  // namespace bc635::daemon
