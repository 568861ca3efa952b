// The timer service for C++ applications. <bc635/timers.h> explains the guarantees and the limits.
#pragma once

#include <bc635/timers.h>
#include <bc635/error.hpp>

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace bc635 {

using Wakeup = bc635_wakeup;

/// A set of timers with one descriptor, for one thread at a time. Everything here throws Error.
class BC635_API Timers {
public:
    using Duration = std::chrono::nanoseconds;

    /// With no folder, it tries BC635_RUN_DIR, or else the user's own daemon and then the service.
    explicit Timers(std::uint32_t capacity, const std::string& run_dir = {});

    int fd() const noexcept { return bc635_timers_fd(timers_.get()); }

    /// Each returns the timer's id. A period of zero makes a one-shot.
    std::uint64_t add(Duration delay, Duration period, Duration tolerance);
    std::uint64_t add_at(std::chrono::steady_clock::time_point due, Duration period, Duration tolerance);
    /// False if there is no such timer.
    bool cancel(std::uint64_t id);

    /// The part of `room` that was filled; empty after the timeout or a signal.
    std::span<Wakeup> wait(std::span<Wakeup> room, std::optional<Duration> timeout = std::nullopt);

    bc635_timers* native_handle() const noexcept { return timers_.get(); }

private:
    std::unique_ptr<bc635_timers, void (*)(bc635_timers*)> timers_;
};

}  // namespace bc635
