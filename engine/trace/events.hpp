#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace bc635 {

/// The name of the CPU's own timer interrupt, in events and in causes.
inline constexpr std::string_view kLocalTimerName = "local timer";

/// How many events before a given time are searched for the handlers that were then running.
inline constexpr std::ptrdiff_t kEventsLookedBack = 256;

/// One thing that the kernel did on a CPU. The names belong to the Tracer that read it.
struct TraceEvent {
    enum class Type : std::uint8_t {
        kResume,  ///< The trace starts here, or goes on after a loss. Nothing is known since the event before.
        kSwitch,
        kWaking,
        kIrqEntry,
        kIrqExit,
        kSoftirqEntry,
        kSoftirqExit,
        kNmi,   ///< Comes at the end of the handler.
        kIdle,  ///< The CPU enters an idle state.
    };

    std::int64_t time_ns = 0;  ///< CLOCK_MONOTONIC
    Type type = Type::kResume;
    int pid = -1;  ///< The thread that had the CPU, or was interrupted. 0 is the idle task.
    /// kSwitch, kWaking: the next or the woken thread. kIrqEntry: the IRQ, or -1 for one of the CPU's own vectors.
    /// kNmi: its duration in ns. kIdle: the state.
    std::int64_t number = -1;
    std::string_view name;       ///< The handler, the softirq, or the task that a switch leaves.
    std::string_view next_name;  ///< The task that a switch goes to.
    bool preempted = false;      ///< Whether the task that a switch leaves could have run on.
    bool stopped = false;        ///< Whether it was stopped, by a signal or a debugger.
    /// The kernel's priorities of the tasks that a switch leaves and goes to: 0 to 99 for real-time ones, more for
    /// ordinary ones and the idle task. A task that inherits one through a lock shows that.
    std::int16_t priority = -1;
    std::int16_t next_priority = -1;
    bool may_stay = false;  ///< Whether the scheduler had not asked the running task to leave the CPU.
};

}  // namespace bc635
