#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "engine/probes/timers.hpp"
#include "engine/probes/timers_accounts.hpp"
#include "engine/system/realtime_thread.hpp"
#include "engine/timers/dispatcher.hpp"
#include "libbc635/timers/timer_set.hpp"

namespace bc635 {

/// Ordinary threads that wake once a period, at random phases, and do nothing else.
class Sleepers {
public:
    /// With a slack they sleep on kernel timers of their own. Without, each is a client of a timer service, which runs
    /// on the first of their CPUs so that its cost is measured too. Throws Error.
    Sleepers(const TimersProbeOptions& options, std::vector<int> cpus, std::optional<std::int64_t> slack_ns);
    ~Sleepers() { end_threads(); }

    /// Makes sure that so many can be clients of the service. Throws Error.
    static void reserve_descriptors(std::size_t sleepers);

    /// Starts one more, on the next CPU in turn. The same seed gives the same phase. Throws Error.
    void add(std::uint64_t seed);
    /// Wake-ups count from `begin` to `finish`, which ends the threads. Throws Error if one of them failed.
    void begin() noexcept { counting_ = true; }
    SleeperAccounts finish();

private:
    struct Sleeper {
        timers::TimerSet set;
        SleeperAccounts accounts;
        std::optional<RealtimeThread> thread;
    };

    void start_service();
    timers::Timing timing_at(std::int64_t phase_ns) const noexcept;
    void sleep_alone(Sleeper& sleeper, timers::Timing timing, const std::atomic<bool>& stopping) noexcept;
    void sleep_served(Sleeper& sleeper, const std::atomic<bool>& stopping) noexcept;
    void count(Sleeper& sleeper, std::int64_t lateness_ns, std::uint64_t overruns) noexcept;
    void end_threads() noexcept;

    TimersProbeOptions options_;
    std::vector<int> cpus_;
    std::optional<std::int64_t> slack_ns_;
    std::atomic<bool> counting_{false};
    std::atomic<int> error_number_{0};
    std::vector<Fd> client_sockets_;
    std::optional<timers::Dispatcher> service_;
    std::optional<RealtimeThread> service_thread_;
    std::deque<Sleeper> sleepers_;
};

}  // namespace bc635
