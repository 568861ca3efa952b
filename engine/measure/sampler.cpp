#include "engine/measure/sampler.hpp"

#include <string>

namespace bc635 {

Sampler::Sampler(AlarmSource& source, int cpu, int priority, std::uint64_t alarm_limit)
    : period_ns_(source.info().period_ns),
      recorder_(source.info().stages.size(), period_ns_, alarm_limit),
      stream_(source.open_stream(cpu)),
      thread_("bc635/" + std::to_string(cpu), cpu, priority,
              [this](const std::atomic<bool>& stopping) { serve(stopping); }) {}

void Sampler::start() noexcept {
    first_due_ns_ = now_ns(CLOCK_MONOTONIC) + period_ns_;
    recorder_.expect({CLOCK_MONOTONIC, first_due_ns_});
    thread_.start();
}

void Sampler::serve(const std::atomic<bool>& stopping) noexcept {
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); now - first_due_ns_ >= Recorder::kOverdueNs) {
        recorder_.stall(now - first_due_ns_, {CLOCK_MONOTONIC, now});
    }
    stream_->start(recorder_);
    while (!stopping.load(std::memory_order_relaxed) && !recorder_.full() && !recorder_.tripped()) {
        if (const std::optional<Moment>& due = recorder_.awaited_due()) {
            guard_.expect(due->clock, due->ns);
        }
        stream_->serve_next(recorder_);
        rounds_.store(rounds() + 1, std::memory_order_relaxed);
    }
    stream_->stop();
}

}  // namespace bc635
