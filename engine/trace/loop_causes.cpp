#include "engine/trace/loop_causes.hpp"

#include <algorithm>

#include "libbc635/base/time.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kMostLoopStretches = 256;
/// A threaded handler or a softirq has done the waking by then.
constexpr std::int64_t kPromptWakingNs = kMillisecond;

/// A change in what the thread is doing.
struct ThreadTurn {
    enum class Kind { kWoken, kArrives, kPreempted, kSleeps };

    std::int64_t time_ns = 0;
    Kind kind = Kind::kWoken;
    int cpu = 0;
};

std::optional<ThreadTurn> turn_in(const TraceEvent& event, int thread, int cpu) {
    using enum ThreadTurn::Kind;
    const bool switches = event.type == TraceEvent::Type::kSwitch;
    if ((switches || event.type == TraceEvent::Type::kWaking) && event.number == thread) {
        return ThreadTurn{event.time_ns, switches ? kArrives : kWoken, cpu};
    }
    if (switches && event.pid == thread) {
        return ThreadTurn{event.time_ns, event.preempted ? kPreempted : kSleeps, cpu};
    }
    return std::nullopt;
}

struct ThreadTurns {
    std::optional<ThreadTurn> before;
    std::vector<ThreadTurn> within;

    void look_at(std::span<const TraceEvent> events, int cpu, std::int64_t start_ns, const LateWakeup& wakeup) {
        const auto first = std::ranges::lower_bound(events, start_ns, {}, &TraceEvent::time_ns);
        for (auto event = first; event != events.begin() && (!before || event[-1].time_ns > before->time_ns);) {
            if ((--event)->type == TraceEvent::Type::kResume) {
                break;
            }
            if (const auto turn = turn_in(*event, wakeup.thread, cpu)) {
                before = turn;
            }
        }
        for (auto event = first; event != events.end() && event->time_ns <= wakeup.woke_ns; ++event) {
            if (const auto turn = turn_in(*event, wakeup.thread, cpu)) {
                within.push_back(*turn);
            }
        }
    }
};

/// From when on nothing of the delay was lost.
std::int64_t traced_from(std::span<const TraceEvent> events, const LateWakeup& wakeup) {
    std::int64_t from_ns =
        events.empty() ? wakeup.woke_ns : std::clamp(events.front().time_ns, wakeup.due_ns(), wakeup.woke_ns);
    for (auto event = std::ranges::upper_bound(events, from_ns, {}, &TraceEvent::time_ns);
         event != events.end() && event != events.begin() && event[-1].time_ns < wakeup.woke_ns; ++event) {
        from_ns = event->type == TraceEvent::Type::kResume ? std::min(event->time_ns, wakeup.woke_ns) : from_ns;
    }
    return from_ns;
}

/// Whether the first interrupt since the due time did the waking. If one passed it by, it was not asleep until then.
bool woken_by_first_interrupt(std::span<const TraceEvent> events, std::int64_t due_ns, std::int64_t woken_ns) {
    const std::span<const TraceEvent> between{std::ranges::lower_bound(events, due_ns, {}, &TraceEvent::time_ns),
                                              std::ranges::upper_bound(events, woken_ns, {}, &TraceEvent::time_ns)};
    const auto exit = std::ranges::find(between, TraceEvent::Type::kIrqExit, &TraceEvent::type);
    if (exit != between.end()) {
        return woken_ns - exit->time_ns < kPromptWakingNs;
    }
    return woken_ns - due_ns < kPromptWakingNs ||
           std::ranges::count(between, TraceEvent::Type::kIrqEntry, &TraceEvent::type) > 0;
}

}  // namespace

std::vector<LoopStretch> stretches_of(const std::map<int, std::span<const TraceEvent>>& traces,
                                      const LateWakeup& wakeup) {
    using enum LoopStretch::Kind;
    using Turn = ThreadTurn::Kind;
    const auto own = traces.find(wakeup.cpu);
    if (own == traces.end() || wakeup.thread <= 0) {
        return {{kUntraced, wakeup.due_ns(), wakeup.woke_ns}};
    }
    std::vector<LoopStretch> all;
    std::int64_t reached_ns = wakeup.due_ns();
    const auto reach = [&](LoopStretch::Kind kind, std::int64_t end_ns, int cpu, int earlier_cpu = -1) {
        if (end_ns > reached_ns) {
            all.push_back({kind, std::exchange(reached_ns, end_ns), end_ns, cpu, earlier_cpu});
        }
    };
    const auto reach_awake = [&](std::int64_t end_ns, int cpu, int earlier_cpu = -1) {
        reach(kWorking, std::min(end_ns, wakeup.last_done_ns), cpu, earlier_cpu);
        reach(kAwake, end_ns, cpu, earlier_cpu);
    };
    reach(kUntraced, traced_from(own->second, wakeup), -1);

    // Its own CPU comes first, since that bounds how far back the others are searched.
    ThreadTurns turns;
    turns.look_at(own->second, wakeup.cpu, reached_ns, wakeup);
    for (const auto& [cpu, events] : traces) {
        if (cpu != wakeup.cpu) {
            turns.look_at(events, cpu, reached_ns, wakeup);
        }
    }
    std::ranges::stable_sort(turns.within, {}, &ThreadTurn::time_ns);
    const ThreadTurn first = turns.within.empty() ? ThreadTurn{0, Turn::kPreempted, wakeup.cpu} : turns.within.front();
    const bool awaits_cpu = first.kind == Turn::kArrives && turns.before;
    bool asleep = first.kind == Turn::kWoken || (awaits_cpu && turns.before->kind == Turn::kSleeps);
    int cpu = awaits_cpu ? turns.before->cpu : first.cpu;
    for (const ThreadTurn& turn : turns.within) {
        if (all.size() >= kMostLoopStretches) {
            reach(kUntraced, wakeup.woke_ns, -1);
        } else if (asleep) {
            if (reached_ns >= wakeup.last_skipped_ns) {
                reach(kSkipping, std::min(turn.time_ns, wakeup.resumed_ns), turn.cpu);
            }
            const bool is_alarm = (all.empty() || all.back().kind == kSkipping) && turn.kind == Turn::kWoken &&
                                  wakeup.last_done_ns <= reached_ns &&
                                  woken_by_first_interrupt(traces.at(turn.cpu), reached_ns, turn.time_ns);
            reach(is_alarm ? kAlarm : kAsleep, turn.time_ns, turn.cpu);
        } else if (turn.kind == Turn::kWoken) {
            continue;  // It had not quite gone to sleep.
        } else if (turn.cpu != cpu || turn.kind != Turn::kArrives) {
            reach_awake(turn.time_ns, turn.cpu, turn.cpu != cpu && turn.kind == Turn::kArrives ? cpu : -1);
        }
        asleep = turn.kind == Turn::kSleeps;
        cpu = turn.cpu;
    }
    asleep || cpu != wakeup.cpu ? reach(kUntraced, wakeup.woke_ns, -1) : reach_awake(wakeup.woke_ns, cpu);
    return all;
}

std::vector<Cause> causes_in(const std::vector<LoopStretch>& stretches, int thread, const std::string& thread_name,
                             const std::function<std::vector<Cause>(int cpu, const Holdup&)>& replay) {
    using enum LoopStretch::Kind;
    const auto is_idle = [](const std::vector<Cause>& found) { return found.empty() || found[0].kind == "idle"; };
    std::vector<Cause> causes;
    for (const LoopStretch& stretch : stretches) {
        const std::int64_t length_ns = stretch.end_ns - stretch.start_ns;
        if (stretch.kind == kSkipping) {
            add_cause(causes, {"unseen", "the loop skipped to its next cycle", length_ns});
            continue;
        }
        if (stretch.kind == kUntraced || stretch.kind == kAsleep) {
            add_cause(causes, stretch.kind == kUntraced
                                  ? Cause{kUntracedKind, kUntracedName, length_ns}
                                  : Cause{"unseen", "the loop was asleep, blocked or stopped", length_ns});
            continue;
        }
        const Holdup holdup{stretch.start_ns, stretch.end_ns, thread, stretch.kind == kAlarm};
        std::vector<Cause> found = replay(stretch.cpu, holdup);
        // A CPU that stood idle did not keep it waiting: it was pulled there from behind something else.
        if (stretch.earlier_cpu >= 0 && is_idle(found)) {
            std::vector<Cause> earlier = replay(stretch.earlier_cpu, holdup);
            found = is_idle(earlier) ? std::move(found) : std::move(earlier);
        }
        for (Cause& cause : found) {
            if (stretch.kind != kAlarm && cause.kind == "unseen" && cause.name == kUnseenName) {
                cause = {.kind = "task", .name = thread_name, .duration_ns = cause.duration_ns, .pid = thread};
                cause.owner =
                    stretch.kind == kWorking ? "the loop's own work" : "the loop's own thread, outside its work";
            } else if (stretch.kind == kAlarm && cause.duration_ns > kPromptWakingNs && cause.kind != "irq") {
                cause.owner += std::string(cause.owner.empty() ? "" : "; ") + "or the loop slept past its due time";
            }
            add_cause(causes, std::move(cause));
        }
    }
    return causes;
}

}  // namespace bc635
