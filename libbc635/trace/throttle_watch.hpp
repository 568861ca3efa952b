#pragma once

#include <algorithm>
#include <span>

#include "libbc635/trace/analysis.hpp"

namespace bc635 {

/// Follows one CPU's events, and tells when the kernel throttles its real-time tasks: the scheduler then chooses an
/// ordinary task, or none, although a real-time one could run. A task that already had the CPU at the waking, and is
/// slow to leave it, was not so chosen.
class ThrottleWatch {
public:
    ThrottleWatch(std::span<const TraceEvent> during, const Holdup& holdup)
        : holdup_(holdup), thread_is_ordinary_(std::ranges::any_of(during, [&](const TraceEvent& event) {
              return event.number == holdup.thread && is_ordinary(event.next_priority);
          })) {}

    void see(const TraceEvent& event) {
        if (event.type == TraceEvent::Type::kResume) {
            thread_waits_ = throttled_ = false;
        } else if (event.type == TraceEvent::Type::kWaking && event.number == holdup_.thread) {
            // After an earlier waking, the thread may have run on another CPU.
            thread_waits_ = thread_waits_ || (event.time_ns >= holdup_.start_ns && !holdup_.ends_in_handler);
        } else if (event.type == TraceEvent::Type::kSwitch) {
            const bool leaves_realtime = event.preempted && event.priority >= 0 && !is_ordinary(event.priority);
            if (event.pid == holdup_.thread || event.number == holdup_.thread) {
                thread_waits_ = event.pid == holdup_.thread && leaves_realtime;
            }
            throttled_ = is_ordinary(event.next_priority) && (throttled_ || thread_waits_ || leaves_realtime);
        }
    }

    /// Never for an ordinary thread, which throttling does not stop.
    bool is_throttled() const noexcept { return throttled_ && !thread_is_ordinary_; }

private:
    static bool is_ordinary(int priority) noexcept { return priority >= 100; }

    Holdup holdup_;
    bool thread_is_ordinary_;
    bool thread_waits_ = false;
    bool throttled_ = false;
};

}  // namespace bc635
