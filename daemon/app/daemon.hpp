#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/app/notifier.hpp"
#include "daemon/config/options.hpp"
#include "daemon/service/service.hpp"

namespace bc635::daemon {

class Reloader;

/// Sets the limits and the signal dispositions that the daemon needs. Call it before any thread starts.
void prepare_process();

/// The whole process: its folders, its event loop and its services.
class Daemon {
public:
    /// Starts every service. Throws Error.
    explicit Daemon(Options options);

    /// Serves until SIGTERM or SIGINT, then stops the services. SIGHUP reloads. Throws Error if one of them lost
    /// something.
    void run();

private:
    /// Owns the services, and destroys the latest first, since it may refer to the earlier ones.
    struct Services : std::vector<std::unique_ptr<Service>> {
        ~Services() {
            while (!empty()) {
                pop_back();
            }
        }
    };

    template <typename Kind, typename... Arguments>
    Kind& start(Arguments&... arguments);
    void take_signal();
    Value status(const Request& request);

    Options options_;
    std::int64_t started_ns_;
    Fd run_lock_;
    EventLoop loop_;
    StateFolder state_;
    Fd signals_;  ///< Before any thread that measures, so that none of them interrupts a sampler.
    Watch signal_watch_;
    Worker worker_;
    Router router_;
    Services services_;
    History* history_ = nullptr;
    Measurements* measurements_ = nullptr;
    Reloader* reloader_ = nullptr;
    std::optional<Notifier> notifier_;
};

}  // namespace bc635::daemon
