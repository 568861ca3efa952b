#include "libbc635/measure/sampler.hpp"

#include <string>

namespace bc635 {

Sampler::Sampler(AlarmSource& source, int cpu, int priority, std::uint64_t alarm_limit)
    : recorder_(source.info().stages.size(), source.info().period_ns, alarm_limit),
      stream_(source.open_stream(cpu)),
      thread_("bc635/" + std::to_string(cpu), cpu, priority,
              [this](const std::atomic<bool>& stopping) { serve(stopping); }) {}

void Sampler::serve(const std::atomic<bool>& stopping) noexcept {
    stream_->start(recorder_);
    while (!stopping.load(std::memory_order_relaxed) && !recorder_.full()) {
        stream_->serve_next(recorder_);
        rounds_.store(rounds() + 1, std::memory_order_relaxed);
    }
    stream_->stop();
}

}  // namespace bc635
