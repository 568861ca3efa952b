#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "engine/measure/options.hpp"
#include "engine/measure/sampler.hpp"
#include "engine/measure/source.hpp"
#include "engine/system/clock_steps.hpp"
#include "engine/system/machine.hpp"
#include "engine/system/machine_counters.hpp"
#include "engine/system/realtime.hpp"
#include "engine/system/realtime_grants.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

class SpikeWatch;

/// A running measurement: a source, a sampler thread for each CPU or as `options.threads` plans,
/// and the conditions that were granted.
/// All calls come from one thread. Start the process's other threads first, so that their memory is locked too.
class Session {
public:
    /// With a duration, each CPU accounts for exactly duration / period alarms; a planned thread rounds that up.
    /// Throws Error if a CPU cannot be used, or if `options.strict` is set and a condition was not granted.
    Session(std::unique_ptr<AlarmSource> source, MeasureOptions options, std::optional<std::int64_t> duration_ns = {});
    ~Session();

    /// The part of the run since the last call, for `Result::merge`. Its conditions and warnings are the latest, and
    /// are read afresh at most once a second. The samplers never wait for it. In a flood, spikes may come a part later
    /// than their samples, unless this part `ends_run`.
    Result collect(bool ends_run = false);
    /// The stalls that were in progress at the last `collect`, as if they had ended then; no series if there were
    /// none. Merge it into a copy of the run, since a later part will hold them in full; or, after `stop`, into the
    /// run.
    Result overdue() const;

    /// Otherwise `collect` does the source's upkeep, and so may wait for its device.
    void leave_upkeep_to_caller() noexcept { does_upkeep_ = false; }

    /// Takes the label, the spike threshold and `strict` from these options, while the samplers run. Collect first.
    /// Throws Error, having changed nothing, if they are strict and a condition is not granted.
    void adjust(const MeasureOptions& options);

    /// Whether all the alarms of the duration have been accounted for, or wait for a sampler that is starved.
    bool finished() const noexcept;
    /// Whether the duration has been measured to its end.
    bool reached_duration() const noexcept;
    /// Whether a sample above `stop_at_ns` has ended the run.
    bool tripped() const noexcept;
    /// After that, the trace up to that sample, for trace-cmd. Throws Error.
    std::string trace_file();
    /// Ends the sampler threads. One more `collect` gets their last samples.
    void stop() noexcept;

    const std::vector<int>& cpus() const noexcept { return cpus_; }
    /// The conditions that were asked for and not granted: priority, memory_lock, idle_limit, stages or tracing.
    std::vector<std::string> denied() const;
    AlarmSource& source() noexcept { return *source_; }
    /// In the order of `cpus`, or of the planned threads.
    const std::vector<std::unique_ptr<Sampler>>& samplers() const noexcept { return samplers_; }

private:
    std::unique_ptr<SpikeWatch> watch_spikes();
    void set_spike_threshold();
    std::vector<std::string> denials(const SpikeWatch* spikes) const;
    bool lacks_stages() const { return options_.stages && source_->info().stages.size() == 1; }
    bool is_planned() const noexcept { return !options_.threads.samplers.empty(); }
    void make_samplers(std::optional<std::int64_t> duration_ns);
    void start_samplers(std::optional<std::int64_t> duration_ns);
    void grant_conditions();
    void describe_planned_threads();
    void refresh_conditions();
    void add_series(Result& part, std::vector<Series> stages, std::size_t sampler) const;

    MeasureOptions options_;
    std::unique_ptr<AlarmSource> source_;
    std::vector<int> cpus_;
    std::vector<std::unique_ptr<Sampler>> samplers_;
    std::unique_ptr<SpikeWatch> spikes_;
    RealtimeGrants grants_;
    MachineState machine_{cpus_};
    MachineCounters counters_{cpus_};
    ClockSteps clock_steps_;

    Value fixed_conditions_;
    Value conditions_;
    Value reported_counters_;
    std::vector<std::string> warnings_;
    std::int64_t refreshed_ns_ = 0;
    bool does_upkeep_ = true;

    std::int64_t started_ns_ = now_ns(CLOCK_MONOTONIC);
    std::int64_t part_started_unix_ns_ = 0;
    std::int64_t part_started_ns_ = 0;
    std::int64_t end_ns_ = kUnbounded;
    std::int64_t stopped_ns_ = kUnbounded;
};

}  // namespace bc635
