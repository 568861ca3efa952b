#include "engine/measure/recorder.hpp"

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
        : recorder_(recorder), began_(++recorder.writes_), accounts_(recorder.accounts_[recorder.active_.load()]) {}
    Writing(const Writing&) = delete;
    Writing& operator=(const Writing&) = delete;
    ~Writing() {
        accounts_.awaited = {recorder_.awaited_due_, recorder_.alarms_left_.back()};
        recorder_.writes_.store(began_ + 1, std::memory_order_release);
    }

    Accounts* operator->() const noexcept { return &accounts_; }

private:
    Recorder& recorder_;
    std::uint64_t began_;
    Accounts& accounts_;
};

Recorder::Recorder(std::size_t stages, std::int64_t period_ns, std::uint64_t alarm_limit, SampleTap* tap)
    : period_ns_(period_ns), alarms_left_(stages, alarm_limit), tap_(tap) {
    for (Accounts& accounts : accounts_) {
        accounts.stages = std::vector<Tally>(stages);
    }
}

std::uint64_t Recorder::admit(std::size_t stage, std::uint64_t alarms) noexcept {
    const std::uint64_t admitted = std::min(alarms, alarms_left_[stage]);
    alarms_left_[stage] -= admitted;
    return admitted;
}

void Recorder::add_sighting(Tally& tally, const Sighting& sighting, std::uint64_t alarms) const noexcept {
    if (sighting.latency_ns) {
        const std::uint64_t passed = std::min<std::uint64_t>(*sighting.latency_ns / period_ns_, alarms - 1);
        tally.add_sample(*sighting.latency_ns);
        tally.add_missed(*sighting.latency_ns - period_ns_, period_ns_, passed);
    } else if (sighting.record_lost) {
        // Nothing shows that the sampler did not sleep through them all.
        tally.counts().missed += alarms;
        tally.counts().overruns += 1;
        tally.counts().unarmed += alarms - 1;
    }
}

void Recorder::sample(std::size_t stage, std::int64_t latency_ns, std::uint64_t passed, Moment seen,
                      std::span<const Sighting> earlier, std::int64_t held_ns) noexcept {
    const Moment next_due = due_after(latency_ns, passed, seen);
    if (held_ns == 0) {
        next_due_ = next_due;
    }
    if (stage + 1 == alarms_left_.size()) {
        awaited_due_ = next_due;
    }
    const std::uint64_t alarms = admit(stage, 1 + passed);
    if (alarms == 0) {
        return;
    }
    const Writing accounts(*this);
    if (held_ns > 0) {
        accounts->stages[stage].add_sample(latency_ns, now_ns(CLOCK_REALTIME) - held_ns);
    } else {
        accounts->stages[stage].add_sample(latency_ns);
    }
    if (alarms > 1) {
        accounts->stages[stage].add_missed(latency_ns - period_ns_, period_ns_, alarms - 1);
    }
    for (std::size_t index = 0; index < earlier.size(); ++index) {
        add_sighting(accounts->stages[index], earlier[index], admit(index, alarms));
    }
    if (LateSamples* late = writers_late_.load(std::memory_order_acquire)) {
        late->offer(stage, latency_ns, seen);
    }
    if (tap_ != nullptr && stage + 1 == alarms_left_.size() && !tap_->see(latency_ns)) {
        std::ranges::fill(alarms_left_, 0);
    }
}

void Recorder::stall(std::int64_t late_ns, Moment now) noexcept {
    const std::size_t last = alarms_left_.size() - 1;
    const std::uint64_t passed = late_ns / period_ns_;
    sample(last, late_ns, passed, now);
    const Writing accounts(*this);
    for (std::size_t stage = 0; stage < last; ++stage) {
        accounts->stages[stage].counts().missed += admit(stage, 1 + passed);
    }
}

void Recorder::expect(Moment due) noexcept {
    const Writing accounts(*this);
    awaited_due_ = due;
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
    if (awaited_due_) {
        awaited_due_->ns += static_cast<std::int64_t>(alarms) * period_ns_;
    }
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

bool Recorder::write_has_ended(std::uint64_t write, std::int64_t deadline_ns) const {
    while (write % 2 == 1 && writes_.load() == write) {
        if (now_ns(CLOCK_MONOTONIC) >= deadline_ns) {
            return false;
        }
        // Sleep rather than spin: the writer may be waiting for this very CPU.
        std::this_thread::sleep_for(std::chrono::microseconds(1));
    }
    return true;
}

Recorder::Collected Recorder::collect(std::int64_t stopped_ns) {
    constexpr std::int64_t kLongestWaitNs = 2 * kOverdueNs;
    // The time comes before the accounts, so that a delay of the reader cannot pass for one of the writer.
    std::int64_t looked_ns = now_ns(CLOCK_MONOTONIC);
    Collected collected;
    if (unfinished_write_ && write_has_ended(*unfinished_write_, 0)) {
        unfinished_write_.reset();
        drain(collected);
    }
    if (!unfinished_write_) {
        active_.fetch_xor(1);
        const std::uint64_t write = writes_.load();
        const std::int64_t began_waiting_ns = now_ns(CLOCK_MONOTONIC);
        if (write_has_ended(write, began_waiting_ns + kLongestWaitNs)) {
            drain(collected);
        } else {
            // The writer is starved in the midst of a write, and has been since now at least.
            unfinished_write_ = write;
            awaited_.due = {CLOCK_MONOTONIC, began_waiting_ns};
            looked_ns = began_waiting_ns + kLongestWaitNs;
        }
    }
    collected.stages.resize(accounts_[0].stages.size());
    overdue_ns_ = 0;
    if (awaited_.due && awaited_.alarms_left > 0) {
        const std::int64_t since_due_ns = now_ns(awaited_.due->clock) - awaited_.due->ns;
        const std::int64_t late_ns = since_due_ns - (now_ns(CLOCK_MONOTONIC) - std::min(looked_ns, stopped_ns));
        overdue_ns_ = late_ns >= kOverdueNs ? late_ns : 0;
    }
    return collected;
}

void Recorder::drain(Collected& into) {
    Accounts& accounts = accounts_[active_.load() ^ 1];
    for (std::size_t stage = 0; stage < accounts.stages.size(); ++stage) {
        if (stage == into.stages.size()) {
            into.stages.push_back(accounts.stages[stage].drain());
        } else {
            into.stages[stage].merge(accounts.stages[stage].drain());
        }
    }
    for (const PendingEvent& event : std::span(accounts.events).first(std::exchange(accounts.event_count, 0))) {
        into.events.push_back({event.unix_ns, event.kind, event.amount_ns});
    }
    awaited_ = std::exchange(accounts.awaited, std::nullopt).value_or(awaited_);
}

std::vector<Series> Recorder::overdue() const {
    if (overdue_ns_ == 0) {
        return {};
    }
    Recorder stand_in(accounts_[0].stages.size(), period_ns_, awaited_.alarms_left);
    stand_in.stall(overdue_ns_, {});
    return stand_in.collect().stages;
}

std::vector<std::span<const std::byte>> Recorder::memory() const {
    return {std::as_bytes(std::span(this, 1)), std::as_bytes(std::span(accounts_[0].stages)),
            std::as_bytes(std::span(accounts_[1].stages)), std::as_bytes(std::span(late_.get(), late_ ? 1 : 0))};
}

}  // namespace bc635
