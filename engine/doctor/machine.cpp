#include "engine/system/machine.hpp"

#include <algorithm>

#include "engine/doctor/findings.hpp"
#include "engine/system/cpus.hpp"
#include "engine/system/kernel_setup.hpp"
#include "engine/system/platform_advice.hpp"
#include "libbc635/arch/processor.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

using Level = Diagnosis::Level;

Path cpu_folder(const SystemRoots& roots, int cpu) {
    return roots.sysfs / fmt::format("devices/system/cpu/cpu{}", cpu);
}

Diagnosis kernel_finding(const KernelSetup& kernel, const SystemRoots& roots) {
    if (kernel.is_realtime()) {
        return {"kernel", Level::kOk, "PREEMPT_RT; interrupt handlers run in threads"};
    }
    return {"kernel", Level::kNote, "not PREEMPT_RT, so long stretches of kernel code can delay any thread",
            realtime_kernel_command(roots)};
}

Diagnosis preemption_finding(const KernelSetup& kernel) {
    const std::optional<std::string> active = kernel.active_preemption();
    const std::optional<std::string> mode = active ? active : kernel.boot_preemption();
    if (!mode && kernel.is_realtime()) {
        return {"preemption", Level::kOk, "under PREEMPT_RT, a real-time thread preempts kernel code"};
    }
    if (!mode) {
        return {"preemption", Level::kNote,
                "the mode is unknown: neither debugfs, the kernel's command line nor its configuration tells"};
    }
    const std::string named = fmt::format("{}preempt={}", active ? "" : "booted with ", *mode);
    if (*mode != "none" && *mode != "voluntary") {
        return {"preemption", Level::kOk, named + ", so a real-time thread preempts kernel code"};
    }
    const bool never = *mode == "none";
    return {"preemption", never ? Level::kWarning : Level::kNote,
            fmt::format("{}, so a real-time thread waits until kernel code {}", named,
                        never ? "ends or gives way, which can take milliseconds" : "offers to give way"),
            kernel.is_dynamic() ? "echo full > /sys/kernel/debug/sched/preempt  # or boot with preempt=full" : ""};
}

Diagnosis throttling_finding(const Throttling& throttling) {
    const auto pause = [](const RealtimeBudget& budget) {
        return fmt::format("for {} in every {}", format_duration(budget.pause_ns()), format_duration(budget.period_ns));
    };
    std::vector<std::string> stops;
    if (throttling.fair_server) {
        stops.push_back(fmt::format("the fair server stops them {} if an ordinary task waits{}",
                                    pause(*throttling.fair_server),
                                    throttling.fair_server_assumed ? " (its default; debugfs cannot be read)" : ""));
    }
    if (throttling.sysctl) {
        stops.push_back("sched_rt_runtime_us stops them " + pause(*throttling.sysctl));
    }
    if (stops.empty()) {
        return {"throttling", Level::kOk, "real-time tasks are not throttled"};
    }
    return {"throttling", Level::kNote, "when real-time tasks keep a CPU busy, " + join(stops, ", and "),
            throttling.remedy() + "  # ordinary tasks can then starve"};
}

Diagnosis idle_state_finding(const SystemRoots& roots, const std::vector<int>& cpus) {
    std::int64_t slowest_us = 0;
    std::string slowest;
    for (const int cpu : cpus) {
        const Path states = cpu_folder(roots, cpu) / "cpuidle";
        for (const std::string& state : list_folder(states)) {
            const std::int64_t exit_us = read_integer_attribute(states / state / "latency").value_or(0);
            if (exit_us > slowest_us && read_attribute(states / state / "disable") != "1") {
                slowest_us = exit_us;
                slowest = read_attribute(states / state / "name").value_or(state);
            }
        }
    }
    if (slowest_us <= 2) {
        return {"idle states", Level::kOk, "the kernel uses no idle state that takes more than 2us to leave"};
    }
    return {"idle states", Level::kWarning,
            fmt::format("leaving {} takes up to {}us. measure keeps the CPUs out of it; bc635d does so only with "
                        "--idle-limit 0us",
                        slowest, slowest_us),
            "cpupower idle-set --disable-by-latency 3"};
}

Diagnosis governor_finding(const SystemRoots& roots, const std::vector<int>& cpus) {
    std::vector<int> scaled;
    std::optional<std::string> named;
    for (const int cpu : cpus) {
        const std::optional<std::string> governor = read_attribute(cpu_folder(roots, cpu) / "cpufreq/scaling_governor");
        if (governor.value_or("performance") != "performance") {
            scaled.push_back(cpu);
            named = governor;
        }
    }
    if (!named) {
        return {"governor", Level::kOk, "the kernel does not lower the frequency of any CPU"};
    }
    return {"governor", Level::kWarning,
            fmt::format("CPU {} may run slowly after being idle, under '{}'", format_cpu_list(scaled), *named),
            "echo performance | tee /sys/devices/system/cpu/cpu*/cpufreq/scaling_governor"};
}

Diagnosis clock_source_finding(const SystemRoots& roots) {
    const Path folder = "devices/system/clocksource/clocksource0";
    const std::string current = read_attribute(roots.sysfs / folder / "current_clocksource").value_or("unknown");
    const std::string_view counter = kProcessor.clock_source;
    if (counter.empty()) {
        return {"clock source", Level::kNote, current};
    }
    if (current == counter) {
        return {"clock source", Level::kOk, current + ", the CPU's own counter"};
    }
    const std::string offered = read_attribute(roots.sysfs / folder / "available_clocksource").value_or("");
    const bool is_offered = std::ranges::count(words(offered), counter) > 0;
    return {"clock source", Level::kWarning,
            fmt::format("{} is slower to read than the CPU's counter, and that adds to every sample{}", current,
                        is_offered ? "" : fmt::format("; the kernel offers no {}, and dmesg says why", counter)),
            is_offered ? fmt::format("echo {} > /sys/{}/current_clocksource", counter, folder.native()) : ""};
}

Diagnosis virtualisation_finding(const SystemRoots& roots) {
    const std::optional<bool> guest = is_virtual_machine(roots.procfs, roots.sysfs);
    if (!guest) {
        return {"virtualisation", Level::kNote, "the processor does not say whether this is a virtual machine"};
    }
    if (!*guest) {
        return {"virtualisation", Level::kOk, "none"};
    }
    return {"virtualisation", Level::kNote,
            "this is a virtual machine: results include the hypervisor's delays, which nothing in here can fix"};
}

}  // namespace

std::vector<Diagnosis> examine_machine(const SystemRoots& roots) {
    const std::vector<int> cpus = read_cpu_sets(roots.sysfs).online;
    const KernelSetup kernel(roots.sysfs, roots.procfs);
    return {kernel_finding(kernel, roots),   preemption_finding(kernel),    throttling_finding(kernel.throttling(cpus)),
            idle_state_finding(roots, cpus), governor_finding(roots, cpus), clock_source_finding(roots),
            virtualisation_finding(roots)};
}

}  // namespace bc635
