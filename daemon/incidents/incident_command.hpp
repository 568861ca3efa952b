#pragma once

#include <sys/types.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "daemon/loop/event_loop.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// Runs the operator's command, one at a time and without waiting for it. It starts from the loop's thread, and so
/// on that thread's CPUs, which are not the measured ones.
class IncidentCommand {
public:
    static constexpr std::size_t kMostWaiting = 16;

    explicit IncidentCommand(EventLoop& loop, std::int64_t patience_ns = 30 * kSecond)
        : patience_ns_(patience_ns), polling_(loop) {}
    IncidentCommand(const IncidentCommand&) = delete;
    IncidentCommand& operator=(const IncidentCommand&) = delete;
    /// Kills the command, if one runs.
    ~IncidentCommand();

    /// Each fact is NAME=VALUE, for the environment.
    void run(std::string command, std::vector<std::string> facts);
    /// Without the loop, gives what runs or waits a second in all.
    void finish();

    bool busy() const noexcept { return group_ != 0 || !waiting_.empty(); }
    /// Those that failed, were killed, or found too many waiting.
    std::int64_t failures() const noexcept { return failures_; }

private:
    struct Call {
        std::string command;
        std::vector<std::string> facts;
    };

    void poll();
    void watch_running();
    void fail(std::string_view how);

    std::int64_t patience_ns_;
    Timer polling_;
    std::deque<Call> waiting_;
    pid_t group_ = 0;
    bool shell_runs_ = false;
    std::optional<std::int64_t> deadline_ns_;  ///< Nothing once it has been killed.
    std::int64_t failures_ = 0;
};

}  // namespace bc635::daemon
