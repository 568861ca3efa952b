#include "engine/stacks/guard.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "engine/perf/event.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

/// To set another CPU's timer the sampler waits for that CPU, which must not make it late.
constexpr std::int64_t kTimeToReachOtherCpu = 500 * kMicrosecond;
constexpr std::int64_t kLongStallNs = 10 * kMillisecond;
constexpr std::int64_t kIntervalInLongStall = 50 * kMillisecond;

std::unique_ptr<PerfEvent> open_guard(int cpu) {
    // Either ring holds over a hundred samples.
    return geteuid() == 0 ? std::make_unique<PerfEvent>(PerfRequest{PerfKind::kGuardWithUserStack, cpu}, 1024 * 1024)
                          : std::make_unique<PerfEvent>(PerfRequest{PerfKind::kGuard, cpu}, 64 * 1024);
}

}  // namespace

std::int64_t GuardTiming::interval_ns(std::int64_t now, std::int64_t due_ns, std::int64_t threshold_ns) noexcept {
    // More than this is no drift, but a missed alarm or the same one again.
    if (const std::int64_t excess_ns = due_ns - std::exchange(last_due_ns_, due_ns) - period_ns_;
        std::abs(excess_ns) <= period_ns_ / 1000) {
        drift_ns_ = excess_ns;
    }
    return std::max(due_ns + drift_ns_ + threshold_ns - now, kShortestNs);
}

Guard::Guard(std::int64_t period_ns) : period_ns_(period_ns), timing_(period_ns) {}

Guard::~Guard() = default;

void Guard::move_on(clockid_t clock, std::int64_t due_ns) noexcept {
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    due_ns += clock == CLOCK_MONOTONIC ? 0 : now - now_ns(clock);
    const std::int64_t interval_ns = timing_.interval_ns(now, due_ns, threshold_ns_.load(std::memory_order_relaxed));
    fires_ns_.store(now + interval_ns, std::memory_order_relaxed);
    std::int64_t& oldest_ns = waits_began_ns_[waits_++ % waits_began_ns_.size()];
    settled_ns_.store(std::exchange(oldest_ns, std::min(now, due_ns)), std::memory_order_release);
    // This also lifts the kernel's throttle, which a CPU without ticks would otherwise run into.
    if (PerfEvent* own = own_.load(std::memory_order_acquire)) {
        own->set_period(interval_ns);
    }
    if (PerfEvent* other = other_.load(std::memory_order_acquire);
        other != nullptr && due_ns - now_ns(CLOCK_MONOTONIC) >= kTimeToReachOtherCpu) {
        other->set_period(interval_ns);
    }
}

void Guard::place(std::atomic<PerfEvent*>& post, std::optional<int> cpu) {
    if (cpu && !events_.contains(*cpu)) {
        events_.emplace(*cpu, open_guard(*cpu));
    }
    PerfEvent* event = cpu ? events_.at(*cpu).get() : nullptr;
    if (event == post) {
        return;
    }
    if (event != nullptr && !(event->set_period(kSecond) && event->enable())) {
        throw environment_error("the kernel refuses to start a perf event on CPU {}: {}", *cpu, errno_text());
    }
    if (PerfEvent* former = post.exchange(event)) {
        former->disable();
    }
}

void Guard::start(int cpu) {
    place(own_, cpu);
}

void Guard::cover(std::optional<int> irq_cpu) {
    place(other_, period_ns_ > kTimeToReachOtherCpu ? irq_cpu : std::nullopt);
}

void Guard::stop() noexcept {
    for (std::atomic<PerfEvent*>* post : {&own_, &other_}) {
        if (PerfEvent* event = post->exchange(nullptr)) {
            event->disable();
        }
    }
}

std::vector<CallChain> Guard::take(int cpu) {
    if (std::int64_t fired_ns = fires_ns_; fired_ns != 0 && now_ns(CLOCK_MONOTONIC) - fired_ns > kLongStallNs &&
                                           fires_ns_.compare_exchange_strong(fired_ns, 0)) {
        for (PerfEvent* event : {own_.load(), other_.load()}) {
            if (event != nullptr) {
                event->set_period(kIntervalInLongStall);
            }
        }
    }
    std::vector<CallChain> chains;
    if (const auto found = events_.find(cpu); found != events_.end()) {
        while (const std::optional<PerfRecord> record = found->second->next()) {
            if (auto chain = record->type == PERF_RECORD_SAMPLE ? parse_call_chain(record->words) : std::nullopt) {
                chains.push_back(std::move(*chain));
            }
        }
    }
    return chains;
}

}  // namespace bc635
