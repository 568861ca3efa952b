#include "engine/system/kernel_setup.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

constexpr std::string_view kLatencyParameters =
    "preempt threadirqs rt_group_sched isolcpus nohz nohz_full irqaffinity kthread_cpus workqueue.unbound_cpus "
    "rcu_nocbs rcu_nocb_poll rcutree.kthread_prio rcutree.use_softirq rcupdate.rcu_expedited rcupdate.rcu_normal "
    "rcupdate.rcu_normal_after_boot nosmt maxcpus nr_cpus "
    "idle nohlt cpuidle.off cpuidle.governor processor.max_cstate intel_idle.max_cstate intel_idle.states_off "
    "intel_pstate amd_pstate cpufreq.off cpufreq.default_governor "
    "clocksource tsc highres skew_tick nmi_watchdog nowatchdog nosoftlockup mce audit split_lock_detect "
    "mitigations pti nopti spectre_v2 nospectre_v1 nospectre_v2 spec_store_bypass_disable retbleed mds l1tf "
    "kpti ssbd nospectre_bhb irqchip.gicv3_pseudo_nmi "
    "transparent_hugepage numa_balancing "
    "pci pcie_aspm pcie_port_pm iommu intel_iommu amd_iommu iommu.passthrough iommu.strict intremap noapic nox2apic "
    "irqpoll irqfixup noirqdebug";

/// As the kernel splits it: spaces in double quotes stay, and what follows "--" is for init.
std::vector<std::string> kernel_words(std::string_view command_line) {
    std::vector<std::string> all(1);
    bool quoted = false;
    for (const char c : command_line) {
        if (c == '"') {
            quoted = !quoted;
        } else if (quoted || (c != ' ' && c != '\t' && c != '\n')) {
            all.back() += c;
        } else {
            all.emplace_back();
        }
    }
    all.erase(std::ranges::find(all, "--"), all.end());
    return all;
}

std::string_view parameter_name(std::string_view parameter) {
    return parameter.substr(0, parameter.find('='));
}

bool release_has_fair_server(std::string_view release) {
    const std::vector<std::string_view> numbers =
        split(release.substr(0, release.find_first_not_of("0123456789.")), '.');
    const std::int64_t major = to_integer(numbers.front()).value_or(0);
    return major > 6 || (major == 6 && numbers.size() > 1 && to_integer(numbers[1]) >= 12);
}

}  // namespace

std::vector<std::string> latency_parameters(std::string_view command_line) {
    const std::vector<std::string_view> listed = words(kLatencyParameters);
    std::vector<std::string> kept;
    for (std::string& word : kernel_words(command_line)) {
        std::replace(word.begin(), std::ranges::find(word, '='), '-', '_');
        if (std::ranges::count(listed, parameter_name(word)) > 0) {
            kept.push_back(std::move(word));
        }
    }
    std::ranges::stable_sort(kept, {}, parameter_name);
    return kept;
}

std::string Throttling::remedy() const {
    std::vector<std::string> commands;
    if (sysctl) {
        commands.emplace_back("sysctl kernel.sched_rt_runtime_us=-1");
    }
    if (fair_server) {
        commands.emplace_back("echo 0 | tee /sys/kernel/debug/sched/fair_server/cpu*/runtime");
    }
    return join(commands, "; ");
}

std::optional<std::string> Throttling::warn_if_near(std::int64_t busy_ns, std::int64_t elapsed_ns) const {
    std::int64_t stall_ns = 0;
    for (const std::optional<RealtimeBudget>& budget : {sysctl, fair_server}) {
        if (budget && budget->is_near(busy_ns, elapsed_ns)) {
            stall_ns = std::max(stall_ns, budget->pause_ns());
        }
    }
    if (stall_ns == 0) {
        return std::nullopt;
    }
    return fmt::format(
        "the sampler used up the kernel's real-time budget, so stalls of about {} are throttling, not interrupt "
        "latency. Use a longer period, or: {}",
        format_duration(stall_ns), remedy());
}

KernelSetup::KernelSetup(const Path& sysfs, Path procfs)
    : scheduler_(sysfs / "kernel/debug/sched"),
      procfs_(std::move(procfs)),
      release_(read_attribute(procfs_ / "sys/kernel/osrelease").value_or("")),
      version_(read_attribute(procfs_ / "sys/kernel/version").value_or("")) {
    if (const auto command_line = read_attribute(procfs_ / "cmdline")) {
        parameters_ = latency_parameters(*command_line);
    }
    const std::string configuration = read_attribute(procfs_.parent_path() / ("boot/config-" + release_)).value_or("");
    for (const std::string_view line : split(configuration, '\n')) {
        if ((line.starts_with("CONFIG_PREEMPT") || line.starts_with("CONFIG_RT_GROUP")) && line.ends_with("=y")) {
            options_.emplace_back(parameter_name(line));
        }
    }
}

bool KernelSetup::built_with(std::string_view option) const {
    return std::ranges::count(options_, option) > 0;
}

std::optional<std::string> KernelSetup::parameters() const {
    return parameters_ ? std::optional(join(*parameters_, " ")) : std::nullopt;
}

bool KernelSetup::is_realtime() const {
    return version_.find("PREEMPT_RT") != std::string::npos;
}

bool KernelSetup::is_dynamic() const {
    return version_.find("PREEMPT_DYNAMIC") != std::string::npos || built_with("CONFIG_PREEMPT_DYNAMIC");
}

std::optional<std::string> KernelSetup::boot_preemption() const {
    std::optional<std::string> mode;
    // Of two that are set, the later is the more exact.
    for (const auto& [option, name] : {std::pair("CONFIG_PREEMPT_RT", "full"),
                                       {"CONFIG_PREEMPT", "full"},
                                       {"CONFIG_PREEMPT_LAZY", "lazy"},
                                       {"CONFIG_PREEMPT_VOLUNTARY", "voluntary"},
                                       {"CONFIG_PREEMPT_NONE", "none"}}) {
        if (built_with(option)) {
            mode = name;
        }
    }
    if (!is_dynamic()) {
        return mode;
    }
    if (!parameters_) {
        return std::nullopt;
    }
    for (const std::string& parameter : *parameters_) {
        if (parameter == "preempt=full" || parameter == "preempt=lazy" ||
            (!is_realtime() && (parameter == "preempt=none" || parameter == "preempt=voluntary"))) {
            mode = parameter.substr(parameter.find('=') + 1);
        }
    }
    return mode;
}

std::optional<std::string> KernelSetup::active_preemption() const {
    const std::string modes = read_attribute(scheduler_ / "preempt").value_or("");
    for (const std::string_view mode : words(modes)) {
        if (mode.starts_with('(') && mode.ends_with(')')) {
            return std::string(mode.substr(1, mode.size() - 2));
        }
    }
    return is_dynamic() ? std::nullopt : boot_preemption();
}

std::optional<FairServer> KernelSetup::fair_server(const std::vector<int>& cpus) const {
    const auto share = [](const FairServer& one) { return static_cast<double>(one.runtime_ns) / one.period_ns; };
    std::optional<FairServer> largest;
    for (const int cpu : cpus) {
        const Path folder = scheduler_ / fmt::format("fair_server/cpu{}", cpu);
        const FairServer server{read_integer_attribute(folder / "runtime").value_or(-1),
                                read_integer_attribute(folder / "period").value_or(0)};
        if (server.runtime_ns < 0 || server.period_ns <= 0) {
            return std::nullopt;
        }
        if (!largest || share(server) > share(*largest)) {
            largest = server;
        }
    }
    return largest;
}

Throttling KernelSetup::throttling(const std::vector<int>& cpus) const {
    const std::optional<FairServer> known = fair_server(cpus);
    if (!known && !release_has_fair_server(release_)) {
        return {.sysctl = RealtimeBudget::read(procfs_)};
    }
    Throttling found{.fair_server_assumed = !known};
    // Beside the fair server, the sysctl throttles only in a kernel with real-time group scheduling.
    if (options_.empty() || built_with("CONFIG_RT_GROUP_SCHED")) {
        found.sysctl = RealtimeBudget::read(procfs_);
    }
    if (const FairServer server = known.value_or(FairServer{50 * kMillisecond, kSecond}); server.runtime_ns > 0) {
        found.fair_server = RealtimeBudget{server.period_ns - server.runtime_ns, server.period_ns};
    }
    return found;
}

}  // namespace bc635
