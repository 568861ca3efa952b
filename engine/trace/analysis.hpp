#pragma once

#include <bc635/spikes.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "engine/trace/events.hpp"

// Events in, causes out. Each function takes one CPU's events in order of time; all times are CLOCK_MONOTONIC.

namespace bc635 {

/// The name of the time in which the thread had the CPU, as far as the kernel knows.
inline constexpr std::string_view kUnseenName = "firmware or hypervisor";
/// With a task's name, that of the wait for the interrupt.
inline constexpr std::string_view kLateInterruptUnder = "late interrupt under ";

/// A time [start, end) in which a thread wanted the CPU and made no progress.
struct Holdup {
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    int thread = -1;  ///< Its gettid(). Time in which it had the CPU itself is "unseen".
    /// Whether it began with an interrupt falling due. The wait for that is "unseen" too, whatever task was running.
    bool awaits_interrupt = false;
    bool ends_in_handler = false;  ///< Then it does not matter whether the thread can run.
    int irq = -1;                  ///< The interrupt that it awaits, if that is a device's.
};

/// One unbroken part [start, end) of a cause's time.
struct Stint {
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    const TraceEvent* handler = nullptr;  ///< The entry of an IRQ's or softirq's handler.
    std::optional<int> priority;  ///< A task's, in the kernel's terms. Unknown if it came and left with different ones.
};

/// Fills in a cause's details.
using Annotate = std::function<void(Cause&, std::span<const Stint>)>;

/// Who had the CPU, largest first. The durations sum to the holdup's. The kernel's way into and out of a handler has
/// no events, so a microsecond or so around each is "unseen".
std::vector<Cause> causes_of(std::span<const TraceEvent> events, const Holdup& holdup, const Annotate& annotate = {});

/// The same, where the interrupt that wakes the thread is served on another CPU: that one answers for the time up to
/// the waking.
std::vector<Cause> causes_across(std::span<const TraceEvent> interrupt_cpu, std::span<const TraceEvent> thread_cpu,
                                 const Holdup& holdup, const Annotate& on_interrupt_cpu = {},
                                 const Annotate& on_thread_cpu = {});

/// Which of `causes_of` had that nanosecond; nothing if it is not in the holdup.
std::optional<Cause> cause_at(std::span<const TraceEvent> events, const Holdup& holdup, std::int64_t time_ns);
/// When the thread was first woken, if that was on this CPU.
std::optional<std::int64_t> waking_time(std::span<const TraceEvent> events, const Holdup& holdup);

/// Adds to the cause of the same kind, name and pid, and keeps the largest first. The larger gives the details.
void add_cause(std::vector<Cause>& causes, Cause cause);

struct TimerInterrupt {
    std::int64_t entry_ns = 0;
    std::int64_t exit_ns = 0;

    bool operator==(const TimerInterrupt&) const = default;
};

/// The local timer interrupts that ended in [from, to).
std::vector<TimerInterrupt> timer_interrupts(std::span<const TraceEvent> events, std::int64_t from_ns,
                                             std::int64_t to_ns);

/// Whether no event of [from, to) was lost.
bool fully_traced(std::span<const TraceEvent> events, std::int64_t from_ns, std::int64_t to_ns);

}  // namespace bc635
