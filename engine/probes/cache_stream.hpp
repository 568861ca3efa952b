#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "engine/measure/source.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// When to prepare for an alarm, counted back from its due time.
struct CacheTiming {
    std::int64_t period_ns;
    /// A CPU that sleeps for long wakes slowly and loses its caches, so the last sleep is short, and always the same.
    /// It allows for a card's clock that drifts against the host's.
    std::int64_t last_sleep_ns;
    std::int64_t preparation_ns;

    static CacheTiming of(std::int64_t period_ns, std::int64_t eviction_ns) {
        const std::int64_t last_sleep_ns = std::min(100 * kMicrosecond + period_ns / 500, period_ns / 8);
        const std::int64_t wanted_ns = eviction_ns * 3 / 2 + 3 * last_sleep_ns + 300 * kMicrosecond;
        return {period_ns, last_sleep_ns, std::min(wanted_ns, period_ns / 8 * 7)};
    }
};

/// Serves any source's alarms in turn with cold caches and with warm. An alarm that is neither, because there was no
/// time to prepare for it, goes to the caller's recorder. `Cpu` is like SystemClocks, and has `evict()`.
template <typename Cpu>
class WarmAndColdStream final : public AlarmStream {
public:
    WarmAndColdStream(Cpu cpu, std::unique_ptr<AlarmStream> alarms, CacheTiming timing, Recorder& warm, Recorder& cold)
        : cpu_(cpu), alarms_(std::move(alarms)), timing_(timing), warm_(warm), cold_(cold) {}

    void start(Recorder& skipped) noexcept override { alarms_->start(skipped); }
    void stop() noexcept override { alarms_->stop(); }

    void serve_next(Recorder& skipped) noexcept override {
        if (due_ns_ && !cpu_.sleep_until(*due_ns_ - timing_.preparation_ns)) {
            return;
        }
        const std::optional<std::int64_t> due_ns = std::exchange(due_ns_, std::nullopt);
        const bool prepared = due_ns && prepare(*due_ns);
        Recorder& recorder = !prepared ? skipped : cold_is_next_ ? cold_ : warm_;
        alarms_->serve_next(recorder);
        const std::optional<Moment> next = recorder.take_next_due();
        // After running late it sits one alarm out, or it might never sleep.
        if (next && (prepared || !due_ns)) {
            due_ns_ = on_monotonic_clock(*next);
            cold_is_next_ = cold_is_next_ != prepared;
        }
    }

private:
    /// Caches cool within milliseconds even under a spin, so a short sleep first warms the way of a wake-up. A cold
    /// alarm gets that sleep too, before the eviction, since it also sways how the CPU will idle next.
    bool prepare(std::int64_t due_ns) noexcept {
        if (!cold_is_next_) {
            spin_until(due_ns - 3 * timing_.last_sleep_ns);
        }
        cpu_.sleep_until(cpu_.now(CLOCK_MONOTONIC) + timing_.last_sleep_ns / 2);
        if (cold_is_next_) {
            cpu_.evict();
        }
        return spin_until(due_ns - timing_.last_sleep_ns) < due_ns - timing_.last_sleep_ns / 2;
    }

    /// Returns the time.
    std::int64_t spin_until(std::int64_t end_ns) noexcept {
        std::int64_t time_ns = 0;
        do {
            time_ns = cpu_.now(CLOCK_MONOTONIC);
        } while (time_ns < end_ns);
        return time_ns;
    }

    /// A delay between the two readings makes it early, so that the spin never runs into the alarm.
    std::int64_t on_monotonic_clock(Moment moment) noexcept {
        const std::int64_t monotonic_ns = cpu_.now(CLOCK_MONOTONIC);
        return moment.ns + monotonic_ns - cpu_.now(moment.clock);
    }

    Cpu cpu_;
    std::unique_ptr<AlarmStream> alarms_;
    CacheTiming timing_;
    Recorder& warm_;
    Recorder& cold_;
    std::optional<std::int64_t> due_ns_;
    bool cold_is_next_ = true;
};

}  // namespace bc635
