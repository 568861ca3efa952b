#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include "libbc635/measure/source.hpp"

namespace bc635 {

/// Serves any source's alarms in turn with cold caches and with warm. An alarm that is neither, because the time before
/// it was too short to prepare in, goes to the caller's recorder. `Cpu` has `now_ns()` and `evict()`.
template <typename Cpu>
class WarmAndColdStream final : public AlarmStream {
public:
    WarmAndColdStream(Cpu cpu, std::unique_ptr<AlarmStream> alarms, std::int64_t period_ns, Recorder& warm,
                      Recorder& cold)
        : cpu_(cpu), alarms_(std::move(alarms)), period_ns_(period_ns), warm_(warm), cold_(cold) {}

    void start(Recorder& skipped) noexcept override { alarms_->start(skipped); }
    void stop() noexcept override { alarms_->stop(); }

    void serve_next(Recorder& skipped) noexcept override {
        const std::optional<std::int64_t> due_ns = std::exchange(due_ns_, std::nullopt);
        const bool prepared = due_ns && prepare(*due_ns);
        Recorder& recorder = !prepared ? skipped : cold_is_next_ ? cold_ : warm_;
        alarms_->serve_next(recorder);
        const std::optional<std::int64_t> latency_ns = recorder.take_last_latency();
        // After running late it sits one alarm out, or it might never sleep.
        if (latency_ns && (prepared || !due_ns)) {
            due_ns_ = cpu_.now_ns() - *latency_ns % period_ns_ + period_ns_;
            cold_is_next_ = cold_is_next_ != prepared;
        }
    }

private:
    /// Latency grows with the length of the sleep before it, so a warm alarm gets as short a sleep as a cold one.
    bool prepare(std::int64_t due_ns) noexcept {
        if (cold_is_next_) {
            cpu_.evict();
            sleep_ns_ = due_ns - cpu_.now_ns();
        }
        std::int64_t left_ns = 0;
        do {
            left_ns = due_ns - cpu_.now_ns();
        } while (left_ns > sleep_ns_);
        return left_ns > period_ns_ / 16;
    }

    Cpu cpu_;
    std::unique_ptr<AlarmStream> alarms_;
    std::int64_t period_ns_;
    Recorder& warm_;
    Recorder& cold_;
    std::optional<std::int64_t> due_ns_;
    std::int64_t sleep_ns_ = 0;
    bool cold_is_next_ = true;
};

}  // namespace bc635
