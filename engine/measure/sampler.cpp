#include "engine/measure/sampler.hpp"

#include <sys/prctl.h>

#include <string>

namespace bc635 {

Sampler::Sampler(AlarmSource& source, const SamplerPlan& plan, std::span<const int> all_cpus, std::uint64_t alarm_limit)
    : plan_(plan),
      recorder_(source.info().stages.size(), plan.period_ns, alarm_limit, plan.tap),
      stream_(source.open_planned_stream(plan)),
      thread_("bc635/" + (plan.cpu ? std::to_string(*plan.cpu) : "any"),
              plan.cpu ? std::span<const int>(&*plan.cpu, 1) : all_cpus, plan.policy, plan.priority,
              [this](const std::atomic<bool>& stopping) { serve(stopping); }) {}

void Sampler::start(std::int64_t start_ns) noexcept {
    first_due_ns_ = start_ns + plan_.offset_ns + plan_.period_ns;
    recorder_.expect({CLOCK_MONOTONIC, first_due_ns_});
    thread_.start();
}

void Sampler::serve(const std::atomic<bool>& stopping) noexcept {
    if (plan_.keeps_timer_slack) {
        prctl(PR_SET_TIMERSLACK, 0UL);  // Back to what the thread inherited.
    }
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
