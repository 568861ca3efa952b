#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "engine/stacks/call_chain.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

class PerfEvent;

/// When a guard should fire. All times are on one clock.
class GuardTiming {
public:
    /// The timer repeats at the interval that it was set to, so this bounds what it can add to a delay.
    static constexpr std::int64_t kShortestNs = 100 * kMicrosecond;

    explicit GuardTiming(std::int64_t period_ns) noexcept : period_ns_(period_ns) {}

    /// How long from now. A card's due time is foreseen as if it ran at the host's rate, which over a second errs by
    /// more than a threshold; so each is corrected by what the last period really took.
    std::int64_t interval_ns(std::int64_t now, std::int64_t due_ns, std::int64_t threshold_ns) noexcept;

private:
    std::int64_t period_ns_;
    std::int64_t last_due_ns_ = 0;
    std::int64_t drift_ns_ = 0;
};

/// A timer that takes a call chain when it fires. One sampler keeps moving it to a threshold after its next alarm, so
/// it fires only while that sampler is late.
class Guard {
public:
    explicit Guard(std::int64_t period_ns);
    ~Guard();

    /// For the sampler, before each wait. Until `start` it does nothing.
    void expect(clockid_t clock, std::int64_t due_ns) noexcept {
        if (own_.load(std::memory_order_acquire) != nullptr) {
            move_on(clock, due_ns);
        }
    }

    // The rest is for one reader.

    void set_threshold(std::int64_t threshold_ns) noexcept { threshold_ns_ = threshold_ns; }
    /// On the sampler's CPU, from its next wait on. Throws Error.
    void start(int cpu);
    /// Also on the CPU that serves the alarm's interrupt; or no longer. Throws Error.
    void cover(std::optional<int> irq_cpu);
    void stop() noexcept;

    /// No delay that the sampler has yet to report began before this.
    std::int64_t settled_ns() const noexcept { return settled_ns_; }
    /// Those since the last call. Call it often: it also slows a timer that a long stall has left repeating.
    std::vector<CallChain> take(int cpu);

private:
    void move_on(clockid_t clock, std::int64_t due_ns) noexcept;
    void place(std::atomic<PerfEvent*>& post, std::optional<int> cpu);

    std::int64_t period_ns_;
    GuardTiming timing_;
    /// A card's late sample may be held for some waits, until the card's rate is shown to be right.
    std::array<std::int64_t, 12> waits_began_ns_{};
    std::size_t waits_ = 0;
    std::atomic<std::int64_t> threshold_ns_{kHour};
    std::atomic<std::int64_t> settled_ns_{0};
    std::atomic<std::int64_t> fires_ns_{0};  ///< 0 once it has been slowed.
    std::atomic<PerfEvent*> own_{nullptr};
    std::atomic<PerfEvent*> other_{nullptr};
    std::map<int, std::unique_ptr<PerfEvent>> events_;  ///< Never closed, since the sampler may be using one.
};

}  // namespace bc635
