#pragma once

#include <cstdint>
#include <span>
#include <unordered_map>

#include "libbc635/base/file.hpp"
#include "libbc635/timers/wire.hpp"

namespace bc635::timers {

/// The client's end. Its calls return what those of <bc635/timers.h> do.
///
/// The service only says which timers to look at. Due times and overruns come from this end's own copy of each timer
/// and its own clock, so they are right however long a wake-up lay in the socket.
class TimerSet {
public:
    int open(const Path& run_folder, std::uint32_t capacity);
    /// The same on a socket that is connected already.
    int open(Fd socket, std::uint32_t capacity);

    int fd() const noexcept { return socket_.get(); }
    int add(const Timing& timing, TimerId* id);
    int cancel(TimerId id) noexcept;
    int wait(std::span<bc635_wakeup> room, std::int64_t timeout_ns) noexcept;

private:
    int send_order(const Order& order) noexcept;
    int receive(std::span<bc635_wakeup> room, int flags) noexcept;
    bool take_if_due(TimerId id, std::int64_t now, bc635_wakeup& wakeup) noexcept;

    Fd socket_;
    std::uint32_t capacity_ = 0;
    std::unordered_map<TimerId, Timing> timings_;
    TimerId last_id_ = 0;
};

}  // namespace bc635::timers
