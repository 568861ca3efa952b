#pragma once

#include <algorithm>
#include <span>

#include "engine/trace/analysis.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// Follows one CPU's events, and tells when the kernel throttles its real-time tasks: the scheduler then chooses an
/// ordinary task, or none, or lets one stay, although a real-time one could run. A task that was asked to leave, and is
/// slow to do so, is itself to blame.
class ThrottleWatch {
public:
    ThrottleWatch(std::span<const TraceEvent> during, const Holdup& holdup)
        : holdup_(holdup), thread_is_ordinary_(std::ranges::any_of(during, [&](const TraceEvent& event) {
              return event.number == holdup.thread && is_ordinary(event.next_priority);
          })) {}

    /// Takes in the first of these events.
    void see(std::span<const TraceEvent> events) {
        const TraceEvent& event = events.front();
        if (event.type == TraceEvent::Type::kResume) {
            thread_waits_ = throttled_ = came_as_realtime_ = false;
        } else if (event.type == TraceEvent::Type::kWaking && event.number == holdup_.thread) {
            // After an earlier waking, the thread may have run on another CPU.
            if (event.time_ns >= holdup_.start_ns && !holdup_.ends_in_handler) {
                thread_waits_ = true;
                throttled_ = throttled_ || (!came_as_realtime_ && ordinary_task_may_stay(events));
            }
        } else if (event.type == TraceEvent::Type::kSwitch) {
            const bool leaves_realtime = event.preempted && event.priority >= 0 && !is_ordinary(event.priority);
            if (event.pid == holdup_.thread || event.number == holdup_.thread) {
                thread_waits_ = event.pid == holdup_.thread && leaves_realtime;
            }
            came_as_realtime_ = !is_ordinary(event.next_priority);
            throttled_ = is_ordinary(event.next_priority) && (throttled_ || thread_waits_ || leaves_realtime);
        }
    }

    /// Never for an ordinary thread, which throttling does not stop.
    bool is_throttled() const noexcept { return throttled_ && !thread_is_ordinary_; }

private:
    static bool is_ordinary(int priority) noexcept { return priority >= 100; }

    /// From the waking on. A task also may stay while a lock lends it a priority, but seldom for a millisecond.
    bool ordinary_task_may_stay(std::span<const TraceEvent> events) const {
        bool stayed = false;
        for (const TraceEvent& event : events) {
            if (event.type == TraceEvent::Type::kSwitch || event.type == TraceEvent::Type::kResume) {
                return stayed && is_ordinary(event.priority) && event.pid != holdup_.thread;
            }
            stayed = stayed || (event.type == TraceEvent::Type::kIrqEntry && event.may_stay &&
                                event.time_ns - events.front().time_ns >= kMillisecond);
        }
        return false;
    }

    Holdup holdup_;
    bool thread_is_ordinary_;
    bool thread_waits_ = false;
    bool throttled_ = false;
    bool came_as_realtime_ = false;  ///< The running task. It may give up that priority just before it leaves.
};

}  // namespace bc635
