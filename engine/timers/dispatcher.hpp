#pragma once

#include <bc635/value.hpp>

#include <sys/types.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "engine/timers/agenda.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::timers {

/// Something that processes take shares of, with a limit for each process and one for all.
class Quota {
public:
    Quota(std::size_t limit, std::size_t limit_per_process) : limit_(limit), limit_per_process_(limit_per_process) {}

    /// 0, or EDQUOT if the process would have more than its share, or EBUSY if there is not enough left.
    int take(pid_t process, std::size_t amount) {
        const auto held = held_.find(process);
        if ((held == held_.end() ? 0 : held->second) + amount > limit_per_process_) {
            return EDQUOT;
        }
        if (taken_ + amount > limit_) {
            return EBUSY;
        }
        held_[process] += amount;
        taken_ += amount;
        return 0;
    }

    void give_back(pid_t process, std::size_t amount) {
        taken_ -= amount;
        held_[process] -= amount;
        if (held_[process] == 0) {
            held_.erase(process);
        }
    }

    std::size_t taken() const noexcept { return taken_; }
    std::size_t limit() const noexcept { return limit_; }

private:
    std::size_t limit_;
    std::size_t limit_per_process_;
    std::size_t taken_ = 0;
    std::map<pid_t, std::size_t> held_;
};

struct DispatcherLimits {
    std::size_t sets = 4096;
    std::size_t sets_per_process = 1024;
    std::size_t timers = 8 * BC635_TIMERS_MAX_CAPACITY;
    std::size_t timers_per_process = 2 * BC635_TIMERS_MAX_CAPACITY;
};

/// The timer service: an Agenda, its one kernel timer, and a socket for each client. It never waits for a client.
/// Its host gives it a thread.
class Dispatcher {
public:
    /// Clients come from the listening socket, if there is one; it must not block. Throws Error.
    explicit Dispatcher(const DispatcherLimits& limits, int listener = -1);

    /// Takes a connected socket as a client. Not while another thread is in `run`.
    void admit(Fd socket);
    /// Serves until `stop`, and then hangs up on every client. Throws Error.
    void run();

    /// Any thread may call these.
    void stop() noexcept;
    Value figures() const;

private:
    struct Link {
        Fd socket;
        pid_t process = 0;
        std::uint32_t capacity = 0;  ///< 0 until its Hello.
        bool stalled = false;
        std::string unfinished;  ///< The start of a message.
    };

    struct Figures {
        std::atomic<std::uint64_t> sets, stalled, reserved, timers, wakeups, served, overruns, refused, dropped;
    };

    bool take_turn();
    bool wait_as_realtime_thread();
    void accept_clients();
    void attend(ClientId client, std::uint32_t events);
    bool receive(ClientId client, Link& link);
    bool greet(Link& link, const Hello& hello);
    bool carry_out(ClientId client, const Link& link, const Order& order);
    bool deliver(ClientId client, std::span<const TimerId> ids);
    void set_stalled(ClientId client, Link& link, bool stalled);
    void hang_up(ClientId client);
    void arm();
    bool watch(int operation, int fd, std::uint64_t key, std::uint32_t events) noexcept;

    int listener_;
    Fd poller_;
    Fd kernel_timer_;
    Fd stop_signal_;
    Quota sets_;
    Quota room_;
    Agenda agenda_;
    std::map<ClientId, Link> links_;
    ClientId next_client_;
    std::optional<std::int64_t> armed_ns_;
    std::optional<std::int64_t> accept_again_ns_;
    Figures figures_;
};

}  // namespace bc635::timers
