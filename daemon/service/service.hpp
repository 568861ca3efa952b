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

    virtual void add_status(Value& status) = 0;
    /// The loop has ended. Services are stopped in the order in which they started, and destroyed in reverse.
    virtual void stop() {}
};

/// For `add_status`: something that the operator should act on.
inline void add_warning(Value& status, const std::string& warning) {
    Value warnings = status["warnings"];
    warnings.push(warning);
    status.set("warnings", std::move(warnings));
}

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
