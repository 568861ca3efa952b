#include "engine/trace/explainer.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace bc635 {
namespace {

constexpr std::size_t kMostUnreadSamples = 15;
constexpr std::size_t kMostCounterReadings = 64;
/// Reading the counters has a cost, and cold caches explain less than this as well as they do.
constexpr std::int64_t kLeastHiddenTimeNs = 10 * kMicrosecond;

/// As the trace would have it: /proc adds to a kworker's name what it is working on.
std::string present_name(int pid) {
    const std::string name = read_attribute(fmt::format("/proc/{}/comm", pid)).value_or("");
    return name.substr(0, name.starts_with("kworker/") ? name.find_first_of("-+") : std::string::npos);
}

}  // namespace

Explainer::Explainer(std::vector<int> cpus, TraceExtras extras, std::function<std::string(std::uint64_t)> function_name)
    : cpus_(std::move(cpus)),
      tracer_(cpus_, Traced::kOwners, std::move(extras)),
      function_name_(std::move(function_name)),
      counters_(cpus_) {
    read_counters();
}

void Explainer::note_any_sample(int cpu, const Holdup& holdup) {
    std::deque<Holdup>& unread = usual_[cpu].unread;
    unread.push_back(holdup);
    if (unread.size() > kMostUnreadSamples) {
        unread.pop_front();
    }
    if (holdup.end_ns - readings_.back().time_ns >= kSecond) {
        read_counters();
    }
}

const Explainer::Scene& Explainer::look_at(int cpu, int irq_cpu) {
    const auto own_events = tracer_.read(cpu);
    scene_ = {cpu, irq_cpu, own_events, irq_cpu == cpu ? own_events : tracer_.read(irq_cpu)};
    task_names_.clear();
    Usual& usual = usual_[cpu];
    for (const Holdup& holdup : std::exchange(usual.unread, {})) {
        usual.way_back.learn(replay(holdup, {}, {}));
    }
    return scene_;
}

std::vector<Cause> Explainer::causes(const Holdup& holdup, bool ends_in_user_space) {
    std::vector<Cause> found = replay(holdup, annotator(scene_.irq_cpu, scene_.irq_events, holdup.thread),
                                      annotator(scene_.cpu, scene_.own_events, holdup.thread));
    if (ends_in_user_space) {
        usual_[scene_.cpu].way_back.take_out(found);
    }
    add_hidden_time(found, holdup);
    return found;
}

void Explainer::forget_before(std::int64_t time_ns) {
    for (const int cpu : cpus_) {
        tracer_.forget_before(cpu, time_ns);
    }
}

std::vector<Cause> Explainer::replay(const Holdup& holdup, const Annotate& on_irq_cpu,
                                     const Annotate& on_own_cpu) const {
    return holdup.ends_in_handler ? causes_of(scene_.irq_events, holdup, on_irq_cpu)
           : scene_.irq_cpu == scene_.cpu
               ? causes_of(scene_.own_events, holdup, on_own_cpu)
               : causes_across(scene_.irq_events, scene_.own_events, holdup, on_irq_cpu, on_own_cpu);
}

/// The trace has the names of the tasks that ran on this CPU, also of those that have ended.
std::string Explainer::traced_name(int pid, std::span<const TraceEvent> events) {
    const auto [known, is_new] = task_names_.try_emplace(pid);
    if (is_new) {
        const auto leaving = std::find_if(events.rbegin(), events.rend(), [&](const TraceEvent& event) {
            return event.type == TraceEvent::Type::kSwitch && event.pid == pid;
        });
        if (leaving != events.rend()) {
            known->second = leaving->name;
        }
    }
    return known->second;
}

Annotate Explainer::annotator(int cpu, std::span<const TraceEvent> events, int sampler) {
    const OwnerLog* log = tracer_.owners(cpu);
    if (log == nullptr) {
        return {};
    }
    const OwnerSources sources{.function_name = function_name_,
                               .traced_name = [this, events](int pid) { return traced_name(pid, events); },
                               .name_now = present_name,
                               .scheduling_now = scheduling_of,
                               .all_logs = [this](std::int64_t time_ns) { return tracer_.all_owners(time_ns); },
                               .traces_ipi_sends = tracer_.traces(TraceEvent::Type::kIpiSend),
                               .sampler = sampler};
    return [events, log, sources](Cause& cause, std::span<const Stint> stints) {
        add_owner(cause, stints, events, *log, sources);
    };
}

void Explainer::read_counters() {
    readings_.push_back({now_ns(CLOCK_MONOTONIC), counters_.steal_by_cpu_ns(), counters_.smi_count()});
    if (readings_.size() > kMostCounterReadings) {
        readings_.pop_front();
    }
}

void Explainer::add_hidden_time(std::vector<Cause>& causes, const Holdup& holdup) {
    for (Cause& cause : causes) {
        const bool is_hidden = cause.kind == "unseen" && (cause.name == kUnseenName || cause.pid);
        if (!is_hidden || cause.duration_ns < kLeastHiddenTimeNs || !cause.owner.empty()) {
            continue;
        }
        if (readings_.back().time_ns < holdup.end_ns) {
            read_counters();
        }
        const auto during = std::ranges::lower_bound(readings_, holdup.start_ns, {}, &HiddenTimeReading::time_ns);
        if (during != readings_.begin()) {
            const int cpu = cause.pid || holdup.ends_in_handler ? scene_.irq_cpu : scene_.cpu;
            cause.owner = describe_hidden_time(during[-1], readings_.back(), cpu);
        }
    }
}

}  // namespace bc635
