#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "libbc635/arch/interrupt_names.hpp"

namespace bc635 {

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

        // The rest tell of owners. They go to an OwnerLog and are not kept as events, since there can be thousands.
        kTimerStart,
        kTimerExpiry,
        kSoftirqRaise,
        kWorkStart,
        kWorkEnd,
        kIpiSend,
        kIpiCall,  ///< A function that another CPU asked for begins.
        kTlbFlush,
        kCallbackEnd,  ///< Of a timer's function, or of one that another CPU asked for.
    };

    std::int64_t time_ns = 0;  ///< CLOCK_MONOTONIC
    Type type = Type::kResume;
    int pid = -1;  ///< The thread that had the CPU, or was interrupted. 0 is the idle task.
    /// kSwitch, kWaking: the next or the woken thread. kIrqEntry, kIrqExit: the IRQ, or -1 for an x86 vector.
    /// kNmi: its duration in ns. kIdle: the state. kTimerStart: the mode. kSoftirqEntry, kSoftirqRaise: the vector.
    /// kIpiSend: the CPU that it goes to, if it is one. kTlbFlush: the reason.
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

/// What a CPU is running. Each can interrupt those before it.
enum class TraceLevel : std::uint8_t { kTask, kSoftirq, kIrq };

/// An event as it is decoded, with what only an OwnerLog needs.
struct TraceRecord {
    TraceEvent event;
    TraceLevel level = TraceLevel::kTask;
    std::uint64_t function = 0;  ///< The kernel's address of a callback.
    std::uint64_t timer = 0;     ///< That of a high-resolution timer.
    std::int64_t timer_ns = 0;   ///< When that is due, or expires, on its own clock.
    std::span<const char> cpus;  ///< An IPI's mask of CPUs. It points into the kernel's record.
};

/// The reasons of kTlbFlush that concern an IPI.
inline constexpr std::int64_t kTlbShotDown = 1;
inline constexpr std::int64_t kTlbShootsDown = 4;

}  // namespace bc635
