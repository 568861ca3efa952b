#pragma once

#include <cstdint>
#include <optional>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// The arithmetic of due times and misses, on the card's clock. Alarms are due where the time, modulo the period, is
/// the phase. Each is handed out once, by `serve` or by `skip_through`.
class Schedule {
public:
    struct Served {
        std::int64_t latency_ns = 0;  ///< From the oldest unserved alarm; negative if it came early.
        std::uint64_t passed = 0;     ///< Later alarms that were also due by then.
    };

    Schedule(std::int64_t period_ns, std::int64_t phase_ns) noexcept : period_ns_(period_ns), phase_ns_(phase_ns) {}

    std::int64_t period_ns() const noexcept { return period_ns_; }
    /// When the oldest unserved alarm is due.
    std::int64_t next_due_ns() const noexcept { return next_due_ns_; }

    /// Starts afresh with the first alarm after this time.
    void start_after(std::int64_t time_ns) noexcept {
        next_due_ns_ = time_ns - floor_mod(time_ns - phase_ns_, period_ns_) + period_ns_;
    }

    /// Gives up the alarms that are due by this time, and returns their number.
    std::uint64_t skip_through(std::int64_t time_ns) noexcept {
        const std::int64_t alarms = time_ns < next_due_ns_ ? 0 : (time_ns - next_due_ns_) / period_ns_ + 1;
        next_due_ns_ += alarms * period_ns_;
        return alarms;
    }

    /// Accounts for an interrupt seen at this time. Nothing if it is too early to be the next alarm: then it is the
    /// echo of one that has been counted.
    std::optional<Served> serve(std::int64_t time_ns) noexcept {
        const std::optional<std::int64_t> latency_ns = serve_one(time_ns);
        return latency_ns ? std::optional(Served{*latency_ns, skip_through(time_ns)}) : std::nullopt;
    }

    /// The same for an alarm that fires once, and so passes no others. Returns its latency.
    std::optional<std::int64_t> serve_one(std::int64_t time_ns) noexcept {
        const std::int64_t latency_ns = time_ns - next_due_ns_;
        if (latency_ns < -period_ns_ / 4) {
            return std::nullopt;
        }
        next_due_ns_ += period_ns_;
        return latency_ns;
    }

private:
    std::int64_t period_ns_;
    std::int64_t phase_ns_;
    std::int64_t next_due_ns_ = 0;
};

}  // namespace bc635
