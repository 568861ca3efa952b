#include "libbc635/measure/recorder.hpp"

#include <algorithm>
#include <chrono>
#include <thread>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// Marks a write. The counter rises before `active_` is read, and the reader switches `active_` before it reads the
/// counter; so either the reader sees this write and waits, or this write sees the switch.
class Recorder::Writing {
public:
    explicit Writing(Recorder& recorder) noexcept
        : writes_(recorder.writes_), began_(++writes_), accounts_(recorder.accounts_[recorder.active_.load()]) {}
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;
    ~Writing() { writes_.store(began_ + 1, std::memory_order_release); }

    Accounts* operator->() const noexcept { return &accounts_; }

private:
    std::atomic<std::uint64_t>& writes_;
    std::uint64_t began_;
    Accounts& accounts_;
};

Recorder::Recorder(std::size_t stages, std::int64_t period_ns, std::uint64_t alarm_limit)
    : period_ns_(period_ns), alarms_left_(stages, alarm_limit) {
    for (Accounts& accounts : accounts_) {
        accounts.stages = std::vector<Tally>(stages);
    }
}

std::uint64_t Recorder::admit(std::size_t stage, std::uint64_t alarms) noexcept {
    const std::uint64_t admitted = std::min(alarms, alarms_left_[stage]);
    alarms_left_[stage] -= admitted;
    return admitted;
}

void Recorder::sample(std::size_t stage, std::int64_t latency_ns, std::uint64_t passed, Moment seen) noexcept {
    next_due_ = {seen.clock, seen.ns - latency_ns + static_cast<std::int64_t>(passed + 1) * period_ns_};
    const std::uint64_t alarms = admit(stage, 1 + passed);
    if (alarms == 0) {
        return;
    }
    const Writing accounts(*this);
    accounts->stages[stage].add_sample(latency_ns);
    if (alarms > 1) {
        accounts->stages[stage].add_missed(latency_ns - period_ns_, period_ns_, alarms - 1);
    }
    if (LateSamples* late = writers_late_.load(std::memory_order_acquire)) {
        late->offer(stage, latency_ns, seen);
    }
}

LateSamples& Recorder::keep_late_samples(std::int64_t threshold_ns) {
    if (!late_) {
        late_ = std::make_unique<LateSamples>(threshold_ns);
        writers_late_ = late_.get();
    }
    late_->set_threshold(threshold_ns);
    return *late_;
}

void Recorder::lose(Loss why, std::uint64_t alarms) noexcept {
    const Writing accounts(*this);
    for (std::size_t stage = 0; stage < alarms_left_.size(); ++stage) {
        const std::uint64_t lost = admit(stage, alarms);
        Tally::Counts& counts = accounts->stages[stage].counts();
        counts.missed += lost;
        counts.unarmed += why == Loss::kUnarmed ? lost : 0;
        counts.overruns += why == Loss::kOverrun ? lost : 0;
    }
}

void Recorder::spurious() noexcept {
    const Writing accounts(*this);
    ++accounts->stages.back().counts().spurious;
}

void Recorder::event(const char* kind, std::optional<std::int64_t> amount_ns) noexcept {
    const Writing accounts(*this);
    if (accounts->event_count < accounts->events.size()) {
        accounts->events[accounts->event_count++] = {now_ns(CLOCK_REALTIME), kind, amount_ns};
    }
}

bool Recorder::full() const noexcept {
    return std::ranges::all_of(alarms_left_, [](std::uint64_t left) { return left == 0; });
}

Recorder::Collected Recorder::collect() {
    Accounts& accounts = accounts_[active_.fetch_xor(1)];
    const std::uint64_t seen = writes_.load();
    while (seen % 2 == 1 && writes_.load() == seen) {
        // Sleep rather than spin: the writer may be waiting for this very CPU.
        std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
    Collected collected;
    for (Tally& tally : accounts.stages) {
        collected.stages.push_back(tally.drain());
    }
    for (const PendingEvent& event : std::span(accounts.events).first(std::exchange(accounts.event_count, 0))) {
        collected.events.push_back({event.unix_ns, event.kind, event.amount_ns});
    }
    return collected;
}

std::vector<std::span<const std::byte>> Recorder::memory() const {
    return {std::as_bytes(std::span(this, 1)), std::as_bytes(std::span(accounts_[0].stages)),
            std::as_bytes(std::span(accounts_[1].stages)), std::as_bytes(std::span(late_.get(), late_ ? 1 : 0))};
}

}  // namespace bc635
