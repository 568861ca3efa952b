#include "analysis/views/advice.hpp"

#include <algorithm>
#include <array>

#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/culprits.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635 {
namespace {

/// What is known of a culprit and of its run.
struct AdviceCase {
    const Culprit& culprit;
    const Value& conditions;
    const std::vector<Culprit>& all;

    bool named(std::string_view start) const { return culprit.name.starts_with(start); }
    bool owner_has(std::string_view text) const { return culprit.owner.find(text) != std::string::npos; }
    bool has(std::string_view key, const Value& value) const { return conditions[key] == value; }

    std::optional<std::int64_t> sampler_priority() const {
        return conditions["priority"].is_integer() ? std::optional(conditions["priority"].as_integer()) : std::nullopt;
    }
    /// By how much its priority is above the sampler's.
    std::optional<std::int64_t> lead() const {
        const auto own = sampler_priority();
        return own >= 0 && culprit.priority ? std::optional(*culprit.priority - own.value_or(0)) : std::nullopt;
    }
    bool is_outranked() const { return lead().value_or(0) < 0 && culprit.policy != "deadline"; }
    bool outranks_irq_thread() const {
        const Value& thread = conditions["irq"]["thread_priority"];
        return thread.is_integer() && culprit.priority > 0 && culprit.priority >= thread.as_integer();
    }
    /// A kernel thread that taskset cannot move.
    bool is_bound() const {
        return std::ranges::any_of(std::array{"kworker", "ksoftirqd/", "ktimers/", "rcuc/", "irq_work/", "cpuhp/",
                                              "idle_inject/", "backlog_napi/"},
                                   [&](const char* start) { return named(start); });
    }
    bool ran_in_kernel() const {
        std::uint64_t spikes = 0;
        for (const StackShare& share : culprit.stacks) {
            spikes += kernel_depth(share.stack) > 0 ? share.spikes : 0;
        }
        return !culprit.call.empty() || named("irq/") || 2 * spikes > spikes_with_stacks(culprit);
    }
    bool ran_own_code() const { return !culprit.stacks.empty() && !ran_in_kernel(); }
    bool is_own_timers() const { return culprit.owner == kOwnTimers; }
    bool is_brief() const {
        return culprit.total_ns / (100 * kMicrosecond) < static_cast<std::int64_t>(culprit.spikes);
    }
    bool preempts(std::string_view mode) const {
        return has(conditions["preemption"].is_null() ? "boot_preemption" : "preemption", mode);
    }
    bool shares_line() const {
        const Value& sharers = conditions["irq"]["shared_with"];
        // A thread's name is irq/NUMBER-HANDLER, cut to 15 bytes.
        const std::string_view handler =
            std::string_view(culprit.name).substr(named("irq/") ? culprit.name.find('-') + 1 : 0);
        return sharers.is_array() && std::ranges::any_of(sharers.items(), [&](const Value& name) {
                   return name.is_string() && !handler.empty() &&
                          (named("irq/") && culprit.name.size() == 15 ? name.as_string().starts_with(handler)
                                                                      : name.as_string() == handler);
               });
    }
    /// A hypervisor's pause is charged to whatever was running, so a few spikes say nothing against that.
    /// Its namesakes count too, unless an owner says that they did other work.
    bool may_be_bystander() const {
        std::uint64_t spikes = 0;
        for (const Culprit& other : all) {
            const bool is_namesake = other.kind == culprit.kind && other.name == culprit.name;
            spikes += is_namesake && other.owner == culprit.owner ? other.spikes : 0;
        }
        return has("virtual_machine", true) && std::max(spikes, culprit.spikes) < 3;
    }
};

struct AdviceRule {
    std::string_view kind;  ///< Empty for any.
    bool (*fits)(const AdviceCase&);
    std::string_view text;
};

using Seen = const AdviceCase&;

bool in_any_case(Seen /*seen*/) {
    return true;
}

/// The first that fits is given.
const auto kAdviceRules = std::to_array<AdviceRule>({
    {"untraced", [](Seen seen) { return seen.named("too many"); },
     "Raise --spike: they came faster than they could be explained."},
    {"untraced", [](Seen seen) { return seen.has("tracing", false); },
     "Run as root, so that the kernel can be traced."},
    {"untraced", in_any_case, ""},
    {"", [](Seen seen) { return seen.culprit.name.empty(); }, ""},
    {"unseen", [](Seen seen) { return seen.named("measuring was stopped"); },
     "The measuring process was suspended, which is not the machine's latency. Measure again."},
    {"unseen", [](Seen seen) { return seen.named("the loop was asleep"); },
     "The loop's thread did not ask for the CPU. Look for a sleep, a lock, I/O or a page fault in its cycle."},
    {"unseen", [](Seen seen) { return seen.named("the loop skipped"); },
     "The loop overran, and chose to wait for its next cycle. The other causes tell why it overran."},
    {"task", [](Seen seen) { return seen.owner_has("the loop's own"); },
     "The loop's own thread had the CPU. Shorten what it does, unless a hypervisor or the firmware took that time."},
    {"", [](Seen seen) { return seen.owner_has("the loop slept past"); },
     "Either its timer's interrupt came late, or the loop slept for too long. A host measurement on that CPU tells which."},
    {"throttling", in_any_case,
     "Real-time tasks used up their share of this CPU. Give them less to do there, or lift the limit as doctor shows."},

    {"task", [](Seen seen) { return seen.sampler_priority() == 0; },
     "The sampler had no real-time priority, so it waited. Measure with a --priority above 0, and the right to it."},
    {"task", [](Seen seen) { return seen.culprit.policy == "deadline"; },
     "A deadline task outranks every priority. Keep it off this CPU with a cpuset."},
    {"task", [](Seen seen) { return seen.named("migration/"); },
     "The kernel's stopper thread outranks every task. Pin tasks, and avoid CPU hotplug and module loading."},
    {"task", [](Seen seen) { return seen.named("irq/") && seen.shares_line(); },
     "This handler shares the card's interrupt line. Move one of the two to another slot."},
    {"task", [](Seen seen) { return seen.named("irq/") && seen.lead() >= 0; },
     "This interrupt's thread does not rank below the sampler. Lower it with chrt, or steer the interrupt to another "
     "CPU."},
    {"task", [](Seen seen) { return seen.is_bound() && seen.lead() >= 0; },
     "This kernel thread cannot be moved, and does not rank below the sampler. Lower it with chrt."},
    {"task", [](Seen seen) { return seen.lead() > 0; },
     "It has a higher priority than the sampler. Lower it with chrt, or move it to another CPU with taskset."},
    {"task", [](Seen seen) { return seen.lead() == 0; },
     "It has the sampler's priority, and equals do not preempt each other. Lower it with chrt, or move it with "
     "taskset."},
    {"task", [](Seen seen) { return seen.outranks_irq_thread(); },
     "It does not rank below the thread of the card's IRQ, which wakes the sampler. Raise that thread with chrt."},

    {"irq", [](Seen seen) { return seen.is_own_timers() && seen.is_brief(); },
     "This is what every sample costs. Raise --spike above it."},
    {"irq", [](Seen seen) { return seen.is_own_timers(); },
     "Only the sampler's own timers ran, and they are brief. Suspect a hypervisor or the firmware."},
    {"unseen", [](Seen seen) { return seen.owner_has("steal time rose"); },
     "The hypervisor took CPU time around then. Give this machine cores of its own, or use real hardware."},
    {"unseen", [](Seen seen) { return seen.owner_has("SMI count rose"); },
     "Firmware ran around then. Look in its setup for legacy USB, power management and health monitoring."},
    {"unseen", [](Seen seen) { return seen.named("usual way back"); },
     "This is what every sample costs. Raise --spike above it."},
    {"unseen", [](Seen seen) { return seen.owner_has("not yet known"); }, ""},
    {"idle", [](Seen seen) { return seen.has("virtual_machine", true); },
     "The hypervisor was slow to wake an idle CPU. Give this machine cores of its own, or boot it with idle=poll."},
    {"idle", [](Seen seen) { return seen.named("exit from idle state") && !seen.has("idle_limit_ns", 0); },
     "The CPU was slow to leave an idle state. Hold it awake, as --idle-limit 0us does."},
    {"idle", in_any_case, "The CPU was idle, and its interrupt came late. Look at the firmware's power saving."},
    {"unseen", [](Seen seen) { return seen.named("firmware") && seen.has("virtual_machine", true); },
     "The kernel saw nothing run, so suspect the hypervisor. Give this machine cores of its own, or use real "
     "hardware."},
    {"unseen", [](Seen seen) { return seen.named("firmware"); },
     "The kernel saw nothing run. 'bc635ctl probe noise' shows whether firmware takes the CPU."},
    {"unseen", [](Seen seen) { return seen.named("late interrupt") && seen.has("virtual_machine", true); },
     "Either the hypervisor held the interrupt back, or the task had interrupts off. Suspect the task only if its "
     "stack is always the same kernel code."},
    {"unseen", [](Seen seen) { return seen.named("late interrupt"); },
     "Either the task had interrupts off, or firmware had the CPU. If its stack is always the same kernel code, keep "
     "it off this CPU."},
    {"", [](Seen seen) { return seen.may_be_bystander(); },
     "Too few to blame it: a hypervisor's pause is charged to whatever runs. Measure for longer."},

    {"task", [](Seen seen) { return seen.named("rcuc/"); },
     "This kernel thread cannot be moved. Hand this CPU's RCU callbacks to the others, with rcu_nocbs."},
    {"task", [](Seen seen) { return seen.named("kworker"); },
     "A worker runs where its work was queued. Keep what queues it off this CPU, and this CPU out of "
     "/sys/devices/virtual/workqueue/cpumask."},
    {"task", [](Seen seen) { return seen.is_bound(); },
     "This kernel thread cannot be moved. Move the interrupts, timers or tasks that give it work to another CPU."},
    {"task", [](Seen seen) { return seen.is_outranked() && seen.ran_own_code() && seen.has("virtual_machine", true); },
     "It ranks below the sampler, and its stack is its own code, so suspect the hypervisor."},
    {"task", [](Seen seen) { return seen.is_outranked() && seen.ran_own_code(); },
     "It ranks below the sampler, and its stack is its own code. Suspect the firmware, or an inherited priority."},
    {"task",
     [](Seen seen) { return seen.is_outranked() && !seen.ran_in_kernel() && seen.has("virtual_machine", true); },
     "It ranks below the sampler, so it was in kernel code or the hypervisor had the CPU. Try it on another CPU."},
    {"task", [](Seen seen) { return seen.is_outranked() && seen.ran_in_kernel() && seen.has("preempt_rt", true); },
     "It ranks below the sampler, but was in kernel code that even PREEMPT_RT does not preempt. Keep it off this CPU."},
    {"task", [](Seen seen) { return seen.is_outranked() && (seen.preempts("none") || seen.preempts("voluntary")); },
     "It ranks below the sampler, but this kernel does not preempt kernel code. Use preempt=full or PREEMPT_RT, or "
     "keep it off this CPU."},
    {"task", [](Seen seen) { return seen.is_outranked() && seen.ran_in_kernel(); },
     "It ranks below the sampler, but was in kernel code that was not preempted. Keep it off this CPU, or use "
     "PREEMPT_RT."},
    {"task", [](Seen seen) { return seen.is_outranked(); },
     "It ranks below the sampler, and no stack shows how it kept the CPU. Try it on another CPU."},
    {"task", [](Seen seen) { return seen.named("irq/"); },
     "An interrupt's thread ran. Steer the interrupt to another CPU."},
    {"task", [](Seen seen) { return seen.ran_own_code(); }, "It kept the CPU. Move it to another CPU with taskset."},
    {"task", in_any_case, "It kept the CPU, by its priority or in kernel code. Move it to another CPU with taskset."},

    {"irq", [](Seen seen) { return seen.owner_has("TLB shootdown"); },
     "A process with a thread on this CPU changed its memory map. Keep its threads off this CPU, or have it unmap "
     "less."},
    {"irq", [](Seen seen) { return seen.named("local timer") && seen.owner_has(" times"); },
     "Timers that were due together ran in one interrupt. Spread their due times, or arm them from another CPU."},
    {"irq", [](Seen seen) { return seen.named("local timer") && seen.owner_has("armed by"); },
     "A timer runs on the CPU that armed it. Move the task that did to another CPU."},
    {"irq", [](Seen seen) { return seen.named("local timer") && seen.owner_has("tick_"); },
     "The scheduler's tick ran long. nohz_full stops it on a CPU that has a single task."},
    {"irq", [](Seen seen) { return seen.owner_has("sent by"); },
     "Another CPU asked this one for work. Isolate this CPU, or stop the sender."},
    {"irq", [](Seen seen) { return seen.shares_line(); },
     "This handler shares the card's interrupt line. Move one of the two to another slot."},
    {"irq",
     [](Seen seen) {
         return seen.named("local timer") || seen.culprit.name.ends_with("IPI") || seen.named("IRQ work") ||
                seen.named("thermal event") || seen.named("machine check") || seen.named("uio_bc635") ||
                seen.named("bc635");
     },
     ""},
    {"irq", in_any_case,
     "A device's handler ran. Steer its interrupt to another CPU, in /proc/irq/N/smp_affinity_list."},

    {"softirq", [](Seen seen) { return seen.named("NET_"); },
     "Network work runs where packets are sent or arrive. Move the sender, or the card's interrupt, to another CPU."},
    {"softirq", [](Seen seen) { return seen.named("RCU"); },
     "Hand this CPU's RCU callbacks to the others, with rcu_nocbs."},
    {"softirq", [](Seen seen) { return seen.named("SCHED"); },
     "The scheduler was balancing load. Isolate this CPU with isolcpus or a cpuset."},
    {"softirq", [](Seen seen) { return seen.named("TIMER") || seen.named("HRTIMER"); },
     "Timers run on the CPU that armed them. Move their owner to another CPU."},
    {"softirq", in_any_case,
     "Deferred work runs where it was raised. Steer the interrupt that raises it to another CPU."},
    {"nmi", in_any_case, "Stop any profiler, and the watchdog: sysctl kernel.nmi_watchdog=0."},
});

}  // namespace

std::string advice_for(const Culprit& culprit, const Result& result) {
    const auto* const rule = std::ranges::find_if(kAdviceRules, [&](const AdviceRule& one) {
        return (one.kind.empty() || one.kind == culprit.kind) &&
               one.fits({culprit, result.conditions, result.spikes.culprits});
    });
    return rule == kAdviceRules.end() ? "" : std::string(rule->text);
}

Value advised_culprits_value(const std::vector<Culprit>& culprits, const Result& result) {
    Value::Array list = culprits_value(culprits).items();
    for (std::size_t index = 0; index < list.size(); ++index) {
        list[index].set("advice", unless_empty(advice_for(culprits[index], result)));
    }
    return list;
}

}  // namespace bc635
