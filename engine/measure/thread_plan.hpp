#pragma once

#include <sched.h>

#include <cstdint>
#include <ctime>
#include <optional>
#include <vector>

namespace bc635 {

/// Sees each sample of the last stage, on the sampler's thread and under its rules.
class SampleTap {
public:
    virtual ~SampleTap() = default;

    /// False ends that sampler, after this sample.
    virtual bool see(std::int64_t latency_ns) noexcept = 0;
};

struct SamplerPlan {
    std::optional<int> cpu;  ///< Without one, it moves among the measured CPUs, and its spikes cannot be explained.
    std::int64_t period_ns = 0;
    int policy = SCHED_FIFO;  ///< A real-time policy at priority 0 gives an ordinary thread.
    int priority = 0;
    std::int64_t offset_ns = 0;      ///< From the start, if that is a common one.
    bool keeps_timer_slack = false;  ///< The process's own. It delays only ordinary threads.
    SampleTap* tap = nullptr;        ///< It must outlive the session.

    bool operator==(const SamplerPlan&) const = default;
};

/// Samplers on the host's timer that are set up one by one, in place of one alike on each CPU.
struct ThreadPlan {
    enum class Start { kEachItsOwn, kTogether, kOnTheSecond };

    std::vector<SamplerPlan> samplers;  ///< `MeasureOptions::cpus` must list their CPUs.
    Start start = Start::kEachItsOwn;
    clockid_t clock = CLOCK_MONOTONIC;  ///< Or CLOCK_REALTIME.
    bool locks_memory = true;

    bool operator==(const ThreadPlan&) const = default;
};

}  // namespace bc635
