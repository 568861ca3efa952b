#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/system/machine_counters.hpp"
#include "engine/trace/owners.hpp"
#include "engine/trace/remainder.hpp"
#include "engine/trace/tracer.hpp"

namespace bc635 {

/// Traces some CPUs, and says what delayed samples there: their causes, with owners, and with the remainder taken
/// apart. For one ordinary thread at a time.
class Explainer {
public:
    /// A sampler's CPU and the one that serves its interrupt, with the events that were just read there.
    struct Scene {
        int cpu = 0;
        int irq_cpu = 0;
        std::span<const TraceEvent> own_events;
        std::span<const TraceEvent> irq_events;
    };

    /// `function_name` gives nothing for an address that it does not know. Throws Error, as a Tracer does.
    Explainer(std::vector<int> cpus, TraceExtras extras, std::function<std::string(std::uint64_t)> function_name);

    const std::vector<int>& cpus() const noexcept { return cpus_; }
    Tracer& tracer() noexcept { return tracer_; }

    /// Call it often, with a sample of the last stage that was not chosen for being late. It reads no trace.
    void note_any_sample(int cpu, const Holdup& holdup);
    /// Reads the trace, for the next calls of `causes`.
    const Scene& look_at(int cpu, int irq_cpu);
    std::vector<Cause> causes(const Holdup& holdup, bool ends_in_user_space);
    /// On every CPU.
    void forget_before(std::int64_t time_ns);

private:
    struct Usual {
        std::deque<Holdup> unread;
        WayBack way_back;
    };

    std::vector<Cause> replay(const Holdup& holdup, const Annotate& on_irq_cpu, const Annotate& on_own_cpu) const;
    std::string traced_name(int pid, std::span<const TraceEvent> events);
    Annotate annotator(int cpu, std::span<const TraceEvent> events, int sampler);
    void read_counters();
    void add_hidden_time(std::vector<Cause>& causes, const Holdup& holdup);

    std::vector<int> cpus_;
    Tracer tracer_;
    std::function<std::string(std::uint64_t)> function_name_;
    MachineCounters counters_;
    std::deque<HiddenTimeReading> readings_;
    std::map<int, Usual> usual_;
    Scene scene_;
    std::map<int, std::string> task_names_;  ///< For one scene, since a pid can be used again.
};

}  // namespace bc635
