#include "engine/stacks/attribution.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "libbc635/arch/kernel_frames.hpp"

namespace bc635 {
namespace {

constexpr std::int64_t kMostGlimpsesJudged = 32;
/// A handler that keeps the guard waiting leaves it to find a bystander, whose part of the delay is slight.
constexpr std::int64_t kLeastShareWithStack = 20;

/// The start of the handler in which the glimpse was made.
const TraceEvent* guard_interrupt(std::span<const TraceEvent> events, const Glimpse& glimpse) {
    using Type = TraceEvent::Type;
    for (auto event = std::ranges::upper_bound(events, glimpse.time_ns, {}, &TraceEvent::time_ns);
         event != events.begin();) {
        const Type type = (--event)->type;
        if (type == Type::kIrqEntry || type == Type::kIrqExit || type == Type::kSwitch || type == Type::kResume) {
            return type == Type::kIrqEntry && event->pid == glimpse.thread ? &*event : nullptr;
        }
    }
    return nullptr;
}

/// Whether the task at that place was what kept the alarm's interrupt back: that follows as soon as the guard's is let
/// in, or the task serves the same line, which is masked meanwhile.
bool held_interrupt_back(const Cause& cause, std::span<const TraceEvent> events, const TraceEvent* entry,
                         const Holdup& holdup) {
    constexpr std::int64_t kAtOnceNs = 10'000;
    if (cause.name.starts_with(fmt::format("{}irq/{}-", kLateInterruptUnder, holdup.irq))) {
        return true;
    }
    const auto rest = events.subspan(entry - events.data());
    const auto exit = std::ranges::find(rest, TraceEvent::Type::kIrqExit, &TraceEvent::type);
    const std::optional<Cause> next =
        exit == rest.end() ? std::nullopt : cause_at(events, holdup, exit->time_ns + kAtOnceNs);
    return !next || next->name != cause.name;
}

std::optional<Cause> cause_seen(std::span<const TraceEvent> events, const Holdup& holdup, const Glimpse& glimpse) {
    const TraceEvent* entry = guard_interrupt(events, glimpse);
    if (entry == nullptr || entry->time_ns <= holdup.start_ns) {
        return std::nullopt;
    }
    std::optional<Cause> cause = cause_at(events, holdup, entry->time_ns - 1);
    if (!cause || (cause->kind == "softirq" ? glimpse.kernel.empty() : cause->pid != glimpse.thread)) {
        return std::nullopt;
    }
    if (cause->kind == "unseen" && !held_interrupt_back(*cause, events, entry, holdup)) {
        return std::nullopt;
    }
    if (cause->kind == "unseen" && glimpse.kernel.empty()) {
        // User code cannot hold off an interrupt. It answers only for keeping the CPU from there on.
        cause->kind = "task";
        cause->name.erase(0, kLateInterruptUnder.size());
    }
    return cause;
}

Frames stack_of(const Cause& cause, const Glimpse& glimpse, const NameKernelFrames& name) {
    Frames frames = name(glimpse.kernel);
    if (cause.kind == "softirq") {
        // What it interrupted had no part in it.
        const auto last = std::ranges::find_if(
            frames, [](const std::string& frame) { return frame == "handle_softirqs" || frame == "__do_softirq"; });
        frames.erase(last == frames.end() ? frames.begin() : last + 1, frames.end());
    } else {
        // The guard may have come on the way out of another interrupt.
        frames.erase(frames.begin(), std::find_if(frames.rbegin(), frames.rend(), is_interrupt_entry).base());
    }
    if (cause.kind != "softirq" && glimpse.user) {
        const bool same_program =
            cause.name.ends_with(glimpse.user->task) || cause.name.ends_with("pid " + std::to_string(glimpse.thread));
        const Frames user = same_program ? glimpse.user->frames : UserFrames().frames;
        frames.insert(frames.end(), user.begin(), user.end());
    }
    return frames;
}

/// As chrt shows it; 0 if that is not seen.
int samplers_priority(std::span<const TraceEvent> events, const Holdup& holdup) {
    const auto arrival =
        std::find_if(std::ranges::lower_bound(events, holdup.start_ns, {}, &TraceEvent::time_ns), events.end(),
                     [&](const TraceEvent& event) {
                         return event.type == TraceEvent::Type::kSwitch && event.number == holdup.thread;
                     });
    return arrival == events.end() || arrival->next_priority < 0 ? 0 : std::max(99 - arrival->next_priority, 0);
}

/// A task that runs its own code while the sampler is ready does not rank below it, whatever it came and left with.
void drop_disproved_priorities(std::vector<Cause>& causes, const CpuRecord& cpu, const Holdup& holdup,
                               std::int64_t woken_ns) {
    for (auto glimpse = std::ranges::upper_bound(cpu.glimpses, woken_ns, {}, &Glimpse::time_ns);
         glimpse != cpu.glimpses.end() && glimpse->time_ns < holdup.end_ns; ++glimpse) {
        const TraceEvent* entry = glimpse->kernel.empty() ? guard_interrupt(cpu.events, *glimpse) : nullptr;
        for (Cause& cause : causes) {
            if (entry != nullptr && entry->time_ns > woken_ns && cause.pid == glimpse->thread && cause.priority &&
                cause.policy != "deadline" && cause.priority < samplers_priority(cpu.events, holdup)) {
                cause.priority.reset();
                cause.policy.clear();
            }
        }
    }
}

class StackVotes {
public:
    StackVotes(std::vector<Cause>& causes, std::int64_t latency_ns, const NameKernelFrames& name)
        : causes_(causes), latency_ns_(latency_ns), name_(name) {}

    /// Glimpses thin out in a long stall, so each counts for the time that it is the nearest to, from the first on.
    void count(const CpuRecord& cpu, const Holdup& holdup) {
        const auto first_from = [&](std::int64_t time_ns) {
            return std::ranges::lower_bound(cpu.glimpses, std::min(time_ns, holdup.end_ns), {}, &Glimpse::time_ns);
        };
        const std::int64_t step_ns = 1 + (holdup.end_ns - holdup.start_ns) / kMostGlimpsesJudged;
        const auto end = first_from(holdup.end_ns);
        auto glimpse = first_from(holdup.start_ns);
        for (std::int64_t from_ns = glimpse == end ? 0 : glimpse->time_ns; glimpse != end;) {
            const auto next = first_from(glimpse->time_ns + step_ns);
            const std::int64_t to_ns = next == end ? holdup.end_ns : std::midpoint(next->time_ns, glimpse->time_ns);
            if (const std::optional<Cause> seen = cause_seen(cpu.events, holdup, *glimpse)) {
                vote(*seen, *glimpse, to_ns - from_ns);
            }
            from_ns = to_ns;
            glimpse = next;
        }
    }

private:
    void vote(const Cause& seen, const Glimpse& glimpse, std::int64_t weight_ns) {
        for (Cause& cause : causes_) {
            if (cause.kind == seen.kind && cause.name == seen.name && cause.pid == seen.pid &&
                cause.duration_ns >= latency_ns_ / kLeastShareWithStack) {
                std::map<Frames, std::int64_t>& votes = votes_[&cause];
                Frames stack = stack_of(cause, glimpse, name_);
                votes[stack] += stack.empty() ? 0 : weight_ns;
                if (votes[stack] > votes[cause.stack]) {
                    cause.stack = std::move(stack);
                }
            }
        }
    }

    std::vector<Cause>& causes_;
    std::int64_t latency_ns_;
    const NameKernelFrames& name_;
    std::map<const Cause*, std::map<Frames, std::int64_t>> votes_;
};

}  // namespace

void attach_stacks(std::vector<Cause>& causes, const Holdup& holdup, const CpuRecord& thread_cpu,
                   const CpuRecord& interrupt_cpu, const NameKernelFrames& name) {
    StackVotes votes(causes, holdup.end_ns - holdup.start_ns, name);
    if (const std::optional<std::int64_t> woken_ns = waking_time(interrupt_cpu.events, holdup)) {
        votes.count(interrupt_cpu, {holdup.start_ns, *woken_ns, holdup.thread, true, false, holdup.irq});
        votes.count(thread_cpu, {*woken_ns, holdup.end_ns, holdup.thread, false});
        drop_disproved_priorities(causes, thread_cpu, holdup, *woken_ns);
    } else {
        votes.count(thread_cpu, holdup);
        drop_disproved_priorities(causes, thread_cpu, holdup,
                                  waking_time(thread_cpu.events, holdup).value_or(holdup.end_ns));
    }
}

}  // namespace bc635
