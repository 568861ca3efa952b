#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <optional>
#include <utility>

#include "engine/measure/source.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

struct SystemClocks {
    std::int64_t now(clockid_t clock) const noexcept { return now_ns(clock); }

    /// On PREEMPT_RT only this sleep expires in the timer interrupt itself; a timerfd would add a softirq thread.
    /// False if a signal ended it.
    bool sleep_until(std::int64_t deadline_ns, clockid_t clock = CLOCK_MONOTONIC) const noexcept {
        const timespec deadline = to_timespec(deadline_ns);
        return clock_nanosleep(clock, TIMER_ABSTIME, &deadline, nullptr) == 0;
    }
};

/// Sleeps by the wall clock, towards deadlines that are on the monotonic one.
template <typename Clocks>
class WallClockTimer : public Clocks {
public:
    explicit WallClockTimer(Clocks clocks = {}) : Clocks(clocks) {}

    bool sleep_until(std::int64_t monotonic_ns) const noexcept {
        return Clocks::sleep_until(monotonic_ns + lead_ns_, CLOCK_REALTIME);
    }

    /// Whether the wall clock was set since the last call, which moves the end of a sleep.
    bool was_set() noexcept {
        constexpr std::int64_t kDoubtNs = 5 * kMicrosecond;
        if (std::abs(read_lead(1) - lead_ns_) <= kDoubtNs) {
            return false;
        }
        const std::int64_t former_ns = std::exchange(lead_ns_, read_lead(kCarefulReadings));
        return std::abs(lead_ns_ - former_ns) > kDoubtNs;
    }

private:
    static constexpr int kCarefulReadings = 8;

    /// A delay between the two clocks only raises a reading, so no sleep ends early.
    std::int64_t read_lead(int readings) const noexcept {
        std::int64_t least_ns = kUnbounded;
        for (; readings > 0; --readings) {
            const std::int64_t monotonic_ns = Clocks::now(CLOCK_MONOTONIC);
            least_ns = std::min(least_ns, Clocks::now(CLOCK_REALTIME) - monotonic_ns);
        }
        return least_ns;
    }

    std::int64_t lead_ns_ = read_lead(kCarefulReadings);
};

/// Alarms from the host's timer. They are due on the monotonic clock, so setting the time does not move them.
template <typename Clocks>
class TimerStream : public AlarmStream {
public:
    /// If `aligned`, the alarms keep in step with the one that the recorder expects at the start.
    TimerStream(Clocks clocks, std::int64_t period_ns, std::optional<std::int64_t> phase_ns, bool aligned = false)
        : clocks_(clocks), period_ns_(period_ns), phase_ns_(phase_ns), aligned_(aligned) {}

    void start(Recorder& recorder) noexcept override { schedule(recorder); }

    void serve_next(Recorder& recorder) noexcept override {
        const bool expired = clocks_.sleep_until(due_ns_);
        const std::int64_t now = clocks_.now(CLOCK_MONOTONIC);
        const std::int64_t latency_ns = now - due_ns_;
        if constexpr (requires { clocks_.was_set(); }) {
            if (clocks_.was_set()) {  // The session reports that as an event.
                schedule(recorder);
                return;
            }
        }
        if (!expired && latency_ns < 0) {
            return;
        }
        // The session reports a suspend as an event. The time that tasks spent frozen around it is no latency.
        if (clocks_.now(CLOCK_BOOTTIME) - now > asleep_ns_ + kShortestSuspendNs &&
            least_time_asleep() > asleep_ns_ + kShortestSuspendNs) {
            schedule(recorder);
            return;
        }
        const std::int64_t passed = latency_ns < period_ns_ ? 0 : latency_ns / period_ns_;
        account(recorder, latency_ns, passed, now);
        due_ns_ += (passed + 1) * period_ns_;
    }

private:
    virtual void account(Recorder& recorder, std::int64_t latency_ns, std::uint64_t passed, std::int64_t now) noexcept {
        recorder.sample(0, latency_ns, passed, {CLOCK_MONOTONIC, now});
    }

    static constexpr std::int64_t kShortestSuspendNs = kMillisecond;

    /// The order of the two readings decides which way a delay between them errs.
    std::int64_t least_time_asleep() noexcept {
        const std::int64_t boot_ns = clocks_.now(CLOCK_BOOTTIME);
        return boot_ns - clocks_.now(CLOCK_MONOTONIC);
    }

    void schedule(Recorder& recorder) noexcept {
        const std::int64_t now = clocks_.now(CLOCK_MONOTONIC);
        const std::int64_t since_alarm_ns =
            phase_ns_ ? floor_mod(clocks_.now(CLOCK_REALTIME) - *phase_ns_, period_ns_) : 0;
        asleep_ns_ = clocks_.now(CLOCK_BOOTTIME) - now;
        due_ns_ = now - since_alarm_ns + period_ns_;
        if (const std::optional<Moment>& awaited = recorder.awaited_due(); aligned_ && awaited) {
            due_ns_ = std::max(awaited->ns, now - floor_mod(now - awaited->ns, period_ns_) + period_ns_);
        }
        recorder.expect({CLOCK_MONOTONIC, due_ns_});
    }

    Clocks clocks_;
    std::int64_t period_ns_;
    std::optional<std::int64_t> phase_ns_;
    bool aligned_;
    std::int64_t due_ns_ = 0;
    std::int64_t asleep_ns_ = 0;  ///< At most this much time had been spent suspended when the alarms were scheduled.
};

}  // namespace bc635
