// What each architecture's kernel calls the CPU's own interrupts, and the names that they have here on all.
#pragma once

#include <array>
#include <string_view>

namespace bc635 {

inline constexpr std::string_view kLocalTimerName = "local timer";
inline constexpr std::string_view kRescheduleIpiName = "reschedule IPI";
inline constexpr std::string_view kCallIpiName = "function call IPI";
inline constexpr std::string_view kIrqWorkName = "IRQ work";

struct InterruptName {
    std::string_view kernels;
    std::string_view ours;
};

/// x86 has a pair of tracepoints for each, in `irq_vectors`.
inline constexpr auto kX86Vectors = std::to_array<InterruptName>({
    {"local_timer", kLocalTimerName},
    {"reschedule", kRescheduleIpiName},
    {"call_function", kCallIpiName},
    {"call_function_single", kCallIpiName},
    {"irq_work", kIrqWorkName},
    {"x86_platform_ipi", "platform IPI"},
    {"thermal_apic", "thermal event"},
    {"threshold_apic", "machine check threshold"},
});
/// The timer's line in /proc/interrupts, on x86 and PowerPC.
inline constexpr std::string_view kLocalTimerLine = "LOC";
/// An x86 guest of Hyper-V has its timer on this line instead, which has no tracepoint.
inline constexpr std::string_view kHyperVTimerLine = "HVS";

/// On ARM and RISC-V they are numbered lines, traced as a device's are. The timer's has one of these handlers.
inline constexpr auto kLocalTimerHandlers = std::to_array<std::string_view>({"arch_timer", "twd", "riscv-timer"});
/// Each IPI's has this one. /proc/interrupts hides their numbers, and lists them as IPI0 and so on.
inline constexpr std::string_view kIpiHandler = "IPI";
/// By how their descriptions there begin. The broadcast stands in for a timer that stops while its CPU is idle.
inline constexpr auto kIpiDescriptions = std::to_array<InterruptName>({
    {"Rescheduling", kRescheduleIpiName},
    {"Function call", kCallIpiName},
    {"Timer broadcast", kLocalTimerName},
    {"IRQ work", kIrqWorkName},
});

}  // namespace bc635
