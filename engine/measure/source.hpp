#pragma once

#include <bc635/value.hpp>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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
};

/// Where alarms come from: the host's timer, or the card. Destroying it puts back whatever it changed.
/// All calls come from one thread, which is not a sampler thread.
class AlarmSource {
public:
    virtual ~AlarmSource() = default;

    virtual const SourceInfo& info() const = 0;
    /// The stream must not outlive the source. Throws Error.
    virtual std::unique_ptr<AlarmStream> open_stream(int cpu) = 0;

    /// The source's part of a result's conditions, read afresh: alarm, due_uncertainty_ns, slot, irq and so on.
    virtual Value conditions() = 0;
    /// What was asked for and not granted, or is in doubt.
    virtual std::vector<std::string> warnings() { return {}; }
    /// Members for the daemon's status. "state" replaces "measuring" while alarms are not coming.
    virtual Value status() { return Value::Object{}; }
};

}  // namespace bc635
