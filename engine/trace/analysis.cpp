#include "engine/trace/analysis.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <utility>

#include "engine/trace/throttle_watch.hpp"

namespace bc635 {
namespace {

using EventType = TraceEvent::Type;
using EventSpan = std::span<const TraceEvent>;
using EventIterator = EventSpan::iterator;

constexpr int kIdleTask = 0;

EventIterator first_at(EventSpan events, std::int64_t time_ns) {
    return std::ranges::lower_bound(events, time_ns, {}, &TraceEvent::time_ns);
}

EventSpan events_within(EventSpan events, std::int64_t from_ns, std::int64_t to_ns) {
    return {first_at(events, from_ns), first_at(events, std::max(from_ns, to_ns))};
}

/// The latest event before the time that satisfies the test, if it is not too far back.
template <typename Test>
const TraceEvent* latest_before(EventSpan events, std::int64_t time_ns, const Test& test) {
    const auto end = first_at(events, time_ns);
    for (auto event = end; event != events.begin() && end - event < kEventsLookedBack;) {
        if (test(*--event)) {
            return &*event;
        }
    }
    return nullptr;
}

bool ends_all_handlers(const TraceEvent& event) {
    return event.type == EventType::kSwitch || event.type == EventType::kResume;
}

bool in_handler_at(EventSpan events, std::int64_t time_ns) {
    const TraceEvent* last = latest_before(events, time_ns, [](const TraceEvent& event) {
        return event.type == EventType::kIrqEntry || event.type == EventType::kIrqExit || ends_all_handlers(event);
    });
    return last != nullptr && last->type == EventType::kIrqEntry;
}

bool awake_at_start(EventSpan events, const Holdup& holdup) {
    const TraceEvent* last = latest_before(events, holdup.start_ns, [&](const TraceEvent& event) {
        return event.type == EventType::kSwitch && (event.pid == holdup.thread || event.number == holdup.thread);
    });
    return last != nullptr && (last->number == holdup.thread || last->preempted);
}

bool concerns_thread(const TraceEvent& event, int thread) {
    const bool names_another = event.type == EventType::kSwitch || event.type == EventType::kWaking;
    return event.type == EventType::kResume || event.pid == thread || (names_another && event.number == thread);
}

bool stops_thread(const TraceEvent& event, const Holdup& holdup) {
    return event.stopped && event.pid == holdup.thread && !holdup.ends_in_handler;
}

/// However far back: the thread may have been stopped a whole period before its alarm.
bool stopped_before(EventSpan events, EventIterator event, const Holdup& holdup) {
    while (event != events.begin()) {
        if (concerns_thread(*--event, holdup.thread)) {
            return stops_thread(*event, holdup);
        }
    }
    return false;
}

/// Until then the thread waited for its interrupt, and not for the task that had the CPU.
std::int64_t end_of_wait_for_interrupt(EventSpan events, const Holdup& holdup) {
    if (!holdup.awaits_interrupt) {
        return holdup.start_ns;
    }
    const std::optional<std::int64_t> woken_ns = waking_time(events, holdup);
    const std::int64_t served_ns = woken_ns.value_or(holdup.end_ns);
    if (in_handler_at(events, served_ns)) {
        return served_ns;
    }
    if (!woken_ns && awake_at_start(events, holdup)) {
        return holdup.start_ns;
    }
    // A threaded handler, or a softirq, does the waking. The device's first interrupt led to it, or else any.
    const EventSpan before = events_within(events, holdup.start_ns, served_ns);
    const auto own = std::ranges::find_if(before, [&](const TraceEvent& event) {
        return event.type == EventType::kIrqEntry && holdup.irq >= 0 && event.number == holdup.irq;
    });
    const auto first = own != before.end() ? own : std::ranges::find(before, EventType::kIrqEntry, &TraceEvent::type);
    return first == before.end() ? served_ns : first->time_ns;
}

/// Steps through the events, and charges each moment of a holdup to the innermost thing that was running.
class HoldupReplay {
public:
    HoldupReplay(EventSpan events, const Holdup& holdup)
        : events_(events),
          holdup_(holdup),
          interrupted_ns_(end_of_wait_for_interrupt(events, holdup)),
          throttle_(events_within(events, holdup.start_ns, holdup.end_ns + 1), holdup) {}

    HoldupReplay& only(std::int64_t time_ns) {
        reached_ns_ = std::max(reached_ns_, time_ns);
        holdup_.end_ns = std::min(holdup_.end_ns, time_ns + 1);
        return *this;
    }

    std::vector<Cause> run(const Annotate& annotate = {}) {
        keeps_stints_ = static_cast<bool>(annotate);
        const auto inside = first_at(events_, holdup_.start_ns);
        const TraceEvent* known = latest_before(events_, holdup_.start_ns, ends_all_handlers);
        next_ = known != nullptr ? events_.begin() + (known - events_.data())
                                 : inside - std::min(inside - events_.begin(), kEventsLookedBack);
        stopped_ = stopped_before(events_, next_, holdup_);
        for (auto earlier = next_ - std::min(next_ - events_.begin(), kEventsLookedBack); earlier != next_; ++earlier) {
            throttle_.see({earlier, events_.end()});
        }
        charge_untraced(next_ == events_.end() ? holdup_.end_ns : next_->time_ns);
        for (; next_ != events_.end() && reached_ns_ < holdup_.end_ns; ++next_) {
            step(*next_);
            throttle_.see({next_, events_.end()});
            if (concerns_thread(*next_, holdup_.thread)) {
                stopped_ = stops_thread(*next_, holdup_);
            }
        }
        charge_running(holdup_.end_ns);
        if (annotate) {
            for (Cause& cause : causes_) {
                annotate(cause, stints_[{cause.kind, cause.name, cause.pid}]);
            }
        }
        return std::move(causes_);
    }

private:
    void step(const TraceEvent& event) {
        if (event.type == EventType::kResume) {
            charge_untraced(event.time_ns);
            switch_to(-1);
            return;
        }
        pid_ = event.pid;
        charge_running(event.time_ns - (event.type == EventType::kNmi ? event.number : 0));
        if (event.type == EventType::kNmi) {
            charge("nmi", "NMI", advance(event.time_ns));
        } else if (event.type == EventType::kSwitch) {
            switch_to(static_cast<int>(event.number));
        } else if (event.type == EventType::kIdle) {
            idle_state_ = event.number;
        } else if (event.type == EventType::kIrqEntry || event.type == EventType::kSoftirqEntry) {
            handlers_.push_back(&event);
        } else if (event.type != EventType::kWaking && !handlers_.empty()) {
            handlers_.pop_back();
        }
    }

    void switch_to(int pid) {
        pid_ = pid;
        name_.clear();
        handlers_.clear();
        idle_state_.reset();
    }

    /// Moves on to the time, and returns how much of the holdup that covered.
    std::int64_t advance(std::int64_t time_ns) {
        const std::int64_t from_ns = reached_ns_;
        reached_ns_ = std::max(reached_ns_, std::min(time_ns, holdup_.end_ns));
        return reached_ns_ - from_ns;
    }

    void charge_untraced(std::int64_t until_ns) { charge("untraced", "no trace", advance(until_ns)); }

    void charge_running(std::int64_t until_ns) {
        if (until_ns <= reached_ns_) {
            return;
        }
        if (stopped_) {
            charge("unseen", "measuring was stopped", advance(until_ns));
        } else if (!handlers_.empty()) {
            const TraceEvent& handler = *handlers_.back();
            charge(handler.type == EventType::kIrqEntry ? "irq" : "softirq", handler.name, advance(until_ns), {},
                   {.handler = &handler});
        } else if (pid_ == holdup_.thread || pid_ < 0) {
            charge("unseen", kUnseenName, advance(until_ns));
        } else {
            charge_other_task(until_ns);
        }
    }

    void charge_other_task(std::int64_t until_ns) {
        const std::int64_t uninterrupted_ns = advance(std::min(until_ns, interrupted_ns_));
        if (pid_ != kIdleTask) {
            identify_task();
            charge("unseen", std::string(kLateInterruptUnder) + name_, uninterrupted_ns, pid_, {.priority = priority_});
        }
        if (throttle_.is_throttled()) {
            charge("throttling", "real-time tasks were paused", advance(until_ns));
        }
        if (pid_ == kIdleTask) {
            const std::string state = idle_state_ ? " state " + std::to_string(*idle_state_) : "";
            charge("idle", "exit from idle" + state, uninterrupted_ns + advance(until_ns));
        } else {
            charge("task", name_, advance(until_ns), pid_, {.priority = priority_});
        }
    }

    /// The name that it leaves the CPU with is better than the one it came with, which an exec may have changed.
    void identify_task() {
        if (!name_.empty()) {
            return;
        }
        const auto arrival = std::find_if(std::make_reverse_iterator(next_), events_.rend(), ends_all_handlers);
        const auto leaving = std::find_if(next_, events_.end(), ends_all_handlers);
        const bool came = arrival != events_.rend() && arrival->number == pid_;
        const bool left = leaving != events_.end() && leaving->pid == pid_;
        name_ = left ? leaving->name : came ? arrival->next_name : "";
        if (name_.empty()) {
            name_ = "pid " + std::to_string(pid_);
        }
        priority_.reset();
        if (came && (!left || arrival->next_priority == leaving->priority)) {
            priority_ = arrival->next_priority;
        } else if (left && !came) {
            priority_ = leaving->priority;
        }
    }

    /// For the time that the last `advance` covered.
    void charge(const char* kind, std::string_view name, std::int64_t duration_ns, std::optional<int> pid = {},
                Stint stint = {}) {
        if (duration_ns <= 0) {
            return;
        }
        add_cause(causes_, {kind, std::string(name), duration_ns, pid});
        if (keeps_stints_) {
            stint.start_ns = reached_ns_ - duration_ns;
            stint.end_ns = reached_ns_;
            stints_[{kind, std::string(name), pid}].push_back(stint);
        }
    }

    EventSpan events_;
    Holdup holdup_;
    std::int64_t interrupted_ns_;
    ThrottleWatch throttle_;
    std::int64_t reached_ns_ = holdup_.start_ns;
    EventIterator next_;
    std::vector<Cause> causes_;
    bool keeps_stints_ = false;
    std::map<std::tuple<std::string, std::string, std::optional<int>>, std::vector<Stint>> stints_;

    bool stopped_ = false;  ///< Whatever runs meanwhile is not to blame.
    int pid_ = -1;
    std::string name_;  ///< Empty until the task is identified.
    std::optional<int> priority_;
    std::vector<const TraceEvent*> handlers_;  ///< Innermost last.
    std::optional<std::int64_t> idle_state_;
};

}  // namespace

void add_cause(std::vector<Cause>& causes, Cause cause) {
    auto same = std::ranges::find_if(causes, [&](const Cause& known) {
        return known.pid == cause.pid && known.kind == cause.kind && known.name == cause.name;
    });
    if (same == causes.end()) {
        same = causes.insert(same, std::move(cause));
    } else {
        const std::int64_t sum_ns = same->duration_ns + cause.duration_ns;
        if (cause.duration_ns > same->duration_ns) {
            *same = std::move(cause);
        }
        same->duration_ns = sum_ns;
    }
    const auto place =
        std::ranges::upper_bound(causes.begin(), same, same->duration_ns, std::greater{}, &Cause::duration_ns);
    std::rotate(place, same, same + 1);
}

std::vector<Cause> causes_of(EventSpan events, const Holdup& holdup, const Annotate& annotate) {
    return HoldupReplay(events, holdup).run(annotate);
}

std::optional<Cause> cause_at(EventSpan events, const Holdup& holdup, std::int64_t time_ns) {
    const std::vector<Cause> causes = HoldupReplay(events, holdup).only(time_ns).run();
    return causes.empty() ? std::nullopt : std::optional(causes.front());
}

std::optional<std::int64_t> waking_time(EventSpan events, const Holdup& holdup) {
    for (const TraceEvent& event : events_within(events, holdup.start_ns, holdup.end_ns)) {
        if (event.type == EventType::kWaking && event.number == holdup.thread) {
            return event.time_ns;
        }
    }
    return std::nullopt;
}

std::vector<Cause> causes_across(EventSpan interrupt_cpu, EventSpan thread_cpu, const Holdup& holdup,
                                 const Annotate& on_interrupt_cpu, const Annotate& on_thread_cpu) {
    const std::optional<std::int64_t> woken_ns = waking_time(interrupt_cpu, holdup);
    if (!woken_ns || stopped_before(thread_cpu, first_at(thread_cpu, *woken_ns), holdup)) {
        return causes_of(thread_cpu, holdup, on_thread_cpu);
    }
    std::vector<Cause> causes = causes_of(
        interrupt_cpu, {holdup.start_ns, *woken_ns, holdup.thread, true, false, holdup.irq}, on_interrupt_cpu);
    for (Cause& cause : causes_of(thread_cpu, {*woken_ns, holdup.end_ns, holdup.thread, false}, on_thread_cpu)) {
        add_cause(causes, std::move(cause));
    }
    return causes;
}

std::vector<TimerInterrupt> timer_interrupts(EventSpan events, std::int64_t from_ns, std::int64_t to_ns) {
    std::vector<TimerInterrupt> interrupts;
    for (const TraceEvent& event : events_within(events, from_ns, to_ns)) {
        if (event.type != EventType::kIrqExit || event.name != kLocalTimerName) {
            continue;
        }
        // Handlers do not nest, so the entry is the nearest, unless it was lost.
        const TraceEvent* entry = &event;
        while (entry != events.data() && entry->type != EventType::kIrqEntry && !ends_all_handlers(*entry)) {
            --entry;
        }
        if (entry->type == EventType::kIrqEntry && entry->name == kLocalTimerName) {
            interrupts.push_back({entry->time_ns, event.time_ns});
        }
    }
    return interrupts;
}

bool fully_traced(EventSpan events, std::int64_t from_ns, std::int64_t to_ns) {
    if (events.empty() || events.front().time_ns > from_ns) {
        return false;
    }
    for (auto event = first_at(events, from_ns + 1); event != events.end() && event[-1].time_ns < to_ns; ++event) {
        if (event->type == EventType::kResume) {
            return false;
        }
    }
    return true;
}

}  // namespace bc635
