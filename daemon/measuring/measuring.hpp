#pragma once

#include <bc635/result.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/measuring/stall_watch.hpp"
#include "daemon/service/service.hpp"
#include "engine/measure/session.hpp"

namespace bc635::daemon {

/// Runs the measurement, hands each new part of it to the services that listen, and keeps the process's other threads
/// off the measured CPUs.
class Measuring final : public Service {
public:
    using Listener = std::function<void(const Result& part)>;
    /// A service that keeps hold of the source, which new settings can replace.
    struct SourceUser {
        std::function<void(AlarmSource&)> take_up;  ///< At once, and for each later source.
        Action let_go;                              ///< No thread may use the source when this returns.
    };

    Measuring(const Facilities& facilities, const MeasureOptions& options);

    /// Every listener gets every later part, once.
    void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
    void use_source(SourceUser user);
    /// Takes a part now. This also happens about once a second, and before queries.
    void collect();
    /// The stalls that were in progress then. Later parts will hold them in full, so add them only to what is shown.
    const Result& overdue() const noexcept { return overdue_; }

    /// Throws Error if it is plain, without touching the measurement, that these options cannot start.
    void check(const MeasureOptions& options);
    /// Restarts the samplers only if it must. Throws Error if the options cannot start; the old ones then run again,
    /// unless `running` is false.
    void reconfigure(const MeasureOptions& options);

    bool running() const noexcept { return session_ != nullptr; }
    /// Whether a sampler thread hangs, as of the last part.
    bool stalled() const noexcept { return !stalled_cpus_.empty(); }
    /// "measuring on uio, every 1s, on CPU 3"
    std::string headline();
    const MeasureOptions& options() const noexcept { return options_; }
    const std::vector<int>& cpus() const noexcept { return session_->cpus(); }
    AlarmSource& source() noexcept { return session_->source(); }

    void add_status(Value& status) override;
    void stop() override;

private:
    void start(const MeasureOptions& options);
    void replace_session(const MeasureOptions& options);
    void move_other_threads() const;
    void hand_out(Result part);
    void look_for_stalls();
    std::string stall_warning() const;
    std::string state();

    Router& router_;
    std::vector<int> allowed_cpus_;  ///< As the process was started, before any thread was moved.
    MeasureOptions options_;
    std::unique_ptr<Session> session_;
    Timer collection_;
    std::vector<Listener> listeners_;
    std::vector<SourceUser> source_users_;
    std::vector<std::string> warnings_;
    std::vector<Event> events_;  ///< For the next part.
    Result overdue_;
    std::vector<StallWatch> stall_watches_;
    std::vector<int> stalled_cpus_;
};

}  // namespace bc635::daemon
