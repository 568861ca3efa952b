#pragma once

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <deque>
#include <optional>
#include <random>
#include <vector>

#include "engine/measure/timer_stream.hpp"
#include "engine/probes/probe.hpp"
#include "engine/probes/timers_accounts.hpp"
#include "engine/system/realtime_thread.hpp"
#include "engine/timers/dispatcher.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/timers/timer_set.hpp"

namespace bc635 {

/// Ordinary threads that wake once a period, at random phases, and do nothing else.
class Sleepers {
public:
    /// With a slack they sleep on kernel timers of their own. Without, each is a client of a timer service, which runs
    /// on the first of their CPUs so that its cost is measured too. Throws Error.
    Sleepers(const TimersProbeOptions& options, std::vector<int> cpus, std::optional<std::int64_t> slack_ns)
        : options_(options), cpus_(std::move(cpus)), slack_ns_(slack_ns) {
        if (!slack_ns_) {
            start_service();
        }
    }

    ~Sleepers() { end_threads(); }

    /// Makes sure that so many can be clients of the service. Throws Error.
    static void reserve_descriptors(std::size_t sleepers) {
        constexpr rlim_t kForTheRest = 100;
        const rlim_t needed = 2 * sleepers + kForTheRest;
        rlimit files{};
        getrlimit(RLIMIT_NOFILE, &files);
        files.rlim_cur = files.rlim_max;
        if (needed > files.rlim_max || setrlimit(RLIMIT_NOFILE, &files) != 0) {
            throw environment_error("--timers {} takes {} open files, and the limit is {}; raise it with ulimit -Hn",
                                    sleepers, needed, files.rlim_max);
        }
    }

    /// Starts one more, on the next CPU in turn. The same seed gives the same phase. Throws Error.
    void add(std::uint64_t seed) {
        const std::size_t index = sleepers_.size();
        const auto phase_ns = static_cast<std::int64_t>(std::mt19937_64(seed)() % options_.sleeper_period_ns);
        Sleeper& sleeper = sleepers_.emplace_back();
        if (service_) {
            int outcome = sleeper.set.open(std::move(client_sockets_.at(index)), 1);
            outcome = outcome == 0 ? sleeper.set.add(timing_at(phase_ns), nullptr) : outcome;
            if (outcome != 0) {
                throw environment_error("the timer service did not take sleeper {}: {}", index + 1,
                                        errno_text(-outcome));
            }
        }
        const auto work = [this, &sleeper, phase_ns](const std::atomic<bool>& stopping) {
            slack_ns_ ? sleep_alone(sleeper, timing_at(phase_ns), stopping) : sleep_served(sleeper, stopping);
        };
        try {
            sleeper.thread.emplace("bc635/sleeper", cpus_[index % cpus_.size()], 0, work).start();
        } catch (const Error& error) {
            throw environment_error("only {} sleepers fit: {}; lower --timers, or raise ulimit -u", index,
                                    error.what());
        }
    }

    /// Wake-ups count from `begin` to `finish`, which ends the threads. Throws Error if one of them failed.
    void begin() noexcept { counting_ = true; }

    SleeperAccounts finish() {
        counting_ = false;
        end_threads();
        if (error_number_ != 0) {
            throw environment_error("the timer service failed its sleepers: {}", errno_text(error_number_));
        }
        SleeperAccounts total;
        for (const Sleeper& sleeper : sleepers_) {
            total.lateness.merge(sleeper.accounts.lateness);
            total.overruns += sleeper.accounts.overruns;
        }
        return total;
    }

private:
    struct Sleeper {
        timers::TimerSet set;
        SleeperAccounts accounts;
        std::optional<RealtimeThread> thread;
    };

    void start_service() {
        const std::size_t count = options_.sleepers;
        service_.emplace(timers::DispatcherLimits{count, count, count, count});
        while (client_sockets_.size() < count) {
            std::array<int, 2> ends{};
            if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
                throw environment_error("cannot connect {} sleepers to the timer service: {}", count, errno_text());
            }
            client_sockets_.emplace_back(ends[0]);
            service_->admit(Fd(ends[1]));
        }
        service_thread_.emplace("bc635/timers", cpus_.front(), 0, [this](const std::atomic<bool>&) {
            try {
                service_->run();
            } catch (const std::exception&) {
                error_number_ = EPIPE;
            }
        });
        service_thread_->start();
    }

    timers::Timing timing_at(std::int64_t phase_ns) const noexcept {
        const std::int64_t now = now_ns(CLOCK_MONOTONIC);
        const std::int64_t period_ns = options_.sleeper_period_ns;
        return {now + floor_mod(phase_ns - now, period_ns), period_ns, options_.tolerance_ns};
    }

    void sleep_alone(Sleeper& sleeper, timers::Timing timing, const std::atomic<bool>& stopping) noexcept {
        prctl(PR_SET_TIMERSLACK, static_cast<unsigned long>(std::max<std::int64_t>(slack_ns_.value_or(0), 1)));
        while (!stopping) {
            if (SystemClocks{}.sleep_until(timing.due_ns)) {
                const std::int64_t now = now_ns(CLOCK_MONOTONIC);
                const std::int64_t lateness_ns = now - timing.due_ns;
                count(sleeper, lateness_ns, timing.advance(now));
            }
        }
    }

    void sleep_served(Sleeper& sleeper, const std::atomic<bool>& stopping) noexcept {
        while (!stopping) {
            bc635_wakeup wakeup{};
            const int outcome = sleeper.set.wait({&wakeup, 1}, -1);
            if (outcome > 0) {
                count(sleeper, now_ns(CLOCK_MONOTONIC) - wakeup.due_ns, wakeup.overruns);
            } else if (outcome != -EINTR) {
                error_number_ = -outcome;
                return;
            }
        }
    }

    void count(Sleeper& sleeper, std::int64_t lateness_ns, std::uint64_t overruns) noexcept {
        if (counting_) {
            sleeper.accounts.lateness.add(lateness_ns);
            sleeper.accounts.overruns += overruns;
        }
    }

    void end_threads() noexcept {
        for (Sleeper& sleeper : sleepers_) {
            if (sleeper.thread) {
                sleeper.thread->request_stop();
            }
        }
        for (Sleeper& sleeper : sleepers_) {
            sleeper.thread.reset();
        }
        if (service_) {
            service_->stop();
        }
        service_thread_.reset();
    }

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
