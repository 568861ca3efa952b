// Why an application's loop woke late. Unlike a sampler, its thread has work of its own, may sleep for reasons of its
// own, and may move between CPUs.
#pragma once

#include <map>
#include <string>

#include "engine/trace/analysis.hpp"

namespace bc635 {

struct LateWakeup {
    std::int64_t woke_ns = 0;
    std::int64_t latency_ns = 0;
    std::int64_t last_done_ns = 0;  ///< When the cycle before ended its work.
    int cpu = -1;
    int thread = 0;
    /// If the delay is that of a skipped cycle: when the last such was due, and when the one that then ran.
    std::int64_t last_skipped_ns = 0;
    std::int64_t resumed_ns = 0;

    std::int64_t due_ns() const noexcept { return woke_ns - latency_ns; }
};

/// A part of the delay.
struct LoopStretch {
    enum class Kind {
        kUntraced,
        kAlarm,     ///< It waited for the interrupt that woke it.
        kAsleep,    ///< It waited for something else.
        kSkipping,  ///< It had given cycles up, and waited for the next.
        kWorking,   ///< It ran or could have, before `done`.
        kAwake,     ///< The same, after that.
    };

    Kind kind = Kind::kUntraced;
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    int cpu = -1;
    int earlier_cpu = -1;  ///< If it moved: where else it may have waited.
};

/// They cover the delay without gaps. The traces are by CPU.
std::vector<LoopStretch> stretches_of(const std::map<int, std::span<const TraceEvent>>& traces,
                                      const LateWakeup& wakeup);

/// Largest first. `replay` is as `causes_of`, on that CPU.
std::vector<Cause> causes_in(const std::vector<LoopStretch>& stretches, int thread, const std::string& thread_name,
                             const std::function<std::vector<Cause>(int cpu, const Holdup&)>& replay);

}  // namespace bc635
