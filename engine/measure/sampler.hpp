#pragma once

#include <atomic>
#include <memory>

#include "engine/measure/recorder.hpp"
#include "engine/measure/source.hpp"
#include "engine/stacks/guard.hpp"
#include "engine/system/realtime_thread.hpp"

namespace bc635 {

/// One stream of alarms, their accounts, and the thread that serves them.
class Sampler {
public:
    /// `all_cpus` is for a plan that names none.
    Sampler(AlarmSource& source, const SamplerPlan& plan, std::span<const int> all_cpus, std::uint64_t alarm_limit);

    /// From then on, by the monotonic clock, alarms are due, whether or not the thread gets to run.
    void start(std::int64_t start_ns) noexcept;

    const SamplerPlan& plan() const noexcept { return plan_; }
    Recorder& recorder() noexcept { return recorder_; }
    Guard& guard() noexcept { return guard_; }
    RealtimeThread& thread() noexcept { return thread_; }
    /// How many waits have ended, with or without an alarm.
    std::uint64_t rounds() const noexcept { return rounds_.load(std::memory_order_relaxed); }

private:
    void serve(const std::atomic<bool>& stopping) noexcept;

    std::atomic<std::uint64_t> rounds_{0};
    SamplerPlan plan_;
    std::int64_t first_due_ns_ = 0;
    Recorder recorder_;
    Guard guard_{plan_.period_ns};
    std::unique_ptr<AlarmStream> stream_;
    RealtimeThread thread_;
};

}  // namespace bc635
