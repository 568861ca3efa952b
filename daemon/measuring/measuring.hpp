#pragma once

#include <bc635/result.hpp>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/measuring/part_source.hpp"
#include "daemon/measuring/stall_watch.hpp"
#include "engine/measure/session.hpp"

namespace bc635::daemon {

/// False if a running session can take the wanted options in its stride.
bool needs_new_session(const MeasureOptions& running, MeasureOptions wanted);

/// Runs one measurement, and hands each new part of it to the services that listen.
class Measuring final : public PartSource {
public:
    /// A service that keeps hold of the source, which new settings can replace.
    struct SourceUser {
        std::function<void(AlarmSource&)> take_up;  ///< For each source, when it resumes.
        Action let_go;                              ///< No thread may use the source when this returns.
    };

    using PartSource::PartSource;

    /// Call it before the first `run`.
    void use_source(SourceUser user) { source_user_ = std::move(user); }
    void collect() override { take_part(false); }
    void collect_to_end_run() override { take_part(true); }
    const Result& overdue() const noexcept override { return overdue_; }

    /// Throws Error if it is plain, without touching the measurement, that these options cannot start.
    void check(const MeasureOptions& options);
    /// Hands out the last part, and closes the source. What has not been resumed leaves nothing behind.
    void pause();
    /// Starts the samplers, or adjusts them if they run. If that fails it throws Error or, with `may_fail`, logs it.
    void run(const MeasureOptions& options, bool may_fail);
    /// The options are there to stay: from now on, parts are handed out.
    void resume();

    bool running() const noexcept { return session_ != nullptr; }
    /// Why it is not running.
    const std::string& failure() const noexcept { return failure_; }
    /// Whether a sampler thread hangs, as of the last part.
    bool stalled() const noexcept { return !stalled_cpus_.empty(); }
    /// "measuring on uio, every 1s, on CPU 3"
    std::string headline();
    const MeasureOptions& options() const noexcept { return options_; }
    /// Each one's CPU and thread.
    std::vector<std::pair<int, pid_t>> samplers() const;
    AlarmSource& source() noexcept { return session_->source(); }

    void add_status(Value& status) override;
    void stop() override;

private:
    const std::vector<int>& cpus() const noexcept { return session_->cpus(); }
    void take_part(bool ends_run);
    void hand_out(Result part);
    void look_for_stalls();
    std::string stall_warning() const;
    std::string state();

    MeasureOptions options_;
    std::unique_ptr<Session> session_;
    bool resumed_ = false;
    std::string failure_;
    std::optional<Event> pause_;
    std::int64_t paused_ns_ = 0;
    SourceUser source_user_;
    std::vector<std::string> warnings_;
    std::vector<Event> events_;  ///< For the next part.
    Result overdue_;
    std::vector<StallWatch> stall_watches_;
    std::vector<int> stalled_cpus_;
};

}  // namespace bc635::daemon
