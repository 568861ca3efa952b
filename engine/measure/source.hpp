#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/clock/host_tracker.hpp"
#include "engine/measure/recorder.hpp"

namespace bc635 {

/// The alarms of one sampler thread, which makes all these calls. None may allocate, log, throw, or take a lock that
/// another thread can hold.
class AlarmStream {
public:
    virtual ~AlarmStream() = default;

    /// Arms the first alarm, due within about one period from now. The recorder must always know what to `expect`.
    virtual void start(Recorder& recorder) noexcept = 0;
    /// Waits for the next alarm and accounts for it, and for any that passed. Returns early when a signal interrupts
    /// the wait, which is how the thread is stopped.
    virtual void serve_next(Recorder& recorder) noexcept = 0;
    /// Silences the alarm.
    virtual void stop() noexcept {}
};

/// What stays the same for as long as a source is open.
struct SourceInfo {
    std::string name;  ///< As for --source, and never "auto".
    bool simulated = false;
    std::int64_t period_ns = 0;
    std::vector<std::string> stages;  ///< Earliest first; Recorder takes the index.
    bool one_stream_only = false;     ///< A card has one alarm; the host has a timer on each CPU.
    std::string device;               ///< Empty if it has none of its own.
    /// For when --stages gives only one: why, and the fix.
    std::string why_one_stage = "this source has no other; host and uio have";
};

/// What a source needs done that may wait for its device. The source must outlive it.
struct Errand {
    std::function<Value()> work;  ///< On any thread, one errand at a time. Empty if there is nothing to wait for.
    /// On the owner's thread, unless the work threw.
    std::function<Value(Value)> finish = [](Value outcome) { return outcome; };

    Value run() const { return finish(work ? work() : Value()); }
};

/// An open source of alarms. Destroying it puts back whatever it changed.
/// All calls come from its owner's thread, which is not a sampler thread. None waits for a device: that is an Errand.
class AlarmSource {
public:
    virtual ~AlarmSource() = default;

    virtual const SourceInfo& info() const = 0;
    /// The stream must not outlive the source. Throws Error.
    virtual std::unique_ptr<AlarmStream> open_stream(int cpu) = 0;
    /// Only a source that follows a ThreadPlan needs more of the plan than its CPU.
    virtual std::unique_ptr<AlarmStream> open_planned_stream(const SamplerPlan& plan) {
        return open_stream(plan.cpu.value());
    }

    /// The source's part of a result's conditions, read afresh: alarm, due_uncertainty_ns, slot, irq and so on.
    virtual Value conditions() = 0;
    /// What was asked for and not granted, or is in doubt.
    virtual std::vector<std::string> warnings() { return {}; }
    /// Members for the daemon's status. "state" replaces "measuring" while alarms are not coming.
    virtual Value status() { return Value::Object{}; }
    /// A warning for that status alone, since it does not bear on the results.
    virtual std::optional<std::string> advice() { return std::nullopt; }
    /// Why a run that is not the daemon's should end now, as an error.
    virtual std::optional<std::string> failure() { return std::nullopt; }
    /// Once the streams have stopped: puts back what it changed, so that the last warnings can tell what failed.
    /// It may wait for the device.
    virtual void put_back() noexcept {}

    /// Whether the service's step as root should run again, since its device has returned or gone quiet.
    virtual bool wants_loan() { return false; }

    /// Follows its clock, and must not be updated once the source is gone.
    virtual std::unique_ptr<ClockTracker> track_clock() { return std::make_unique<HostTracker>(); }
    /// Call it every second or so, even while the last errand is under way.
    virtual Errand upkeep() { return {}; }
    /// Nothing for a request that is not among its type's. The errand gives the reply. Throws Error.
    virtual std::optional<Errand> answer(const Value& /*request*/) { return std::nullopt; }
    /// Call it after each answer, and then every millisecond until it returns false.
    virtual bool poll() { return false; }
};

}  // namespace bc635
