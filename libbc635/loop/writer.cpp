#include "libbc635/loop/writer.hpp"

#include <functional>
#include <numeric>

#include "libbc635/base/errors.hpp"

namespace bc635::loops {

void FixedTimeline::move_to(std::int64_t unix_ns) noexcept {
    first_ = current_ends_ns_ == 0 ? unix_ns / length_ns_ : first_;
    while (unix_ns / length_ns_ - first_ >= std::ssize(slots_)) {
        for (std::int64_t index = 0; index < std::ssize(slots_); ++index) {
            const Slot slot = std::exchange(slots_[index], {});
            Slot& longer = slots_[(first_ + index) / 2 - first_ / 2];
            longer = {longer.count + slot.count, std::max(longer.max_ns, slot.max_ns)};
        }
        first_ /= 2;
        length_ns_ *= 2;
    }
    current_ = unix_ns / length_ns_ - first_;
    current_ends_ns_ = (unix_ns / length_ns_ + 1) * length_ns_;
}

std::vector<TimelineSlot> FixedTimeline::slots() const {
    std::vector<TimelineSlot> used;
    for (std::int64_t index = 0; index < std::ssize(slots_); ++index) {
        if (const Slot& slot = slots_[index]; slot.count > 0) {
            used.push_back({(first_ + index) * length_ns_, length_ns_, slot.count, slot.max_ns});
        }
    }
    return used;
}

Writer::Writer(Memory& memory, const Hello& hello, bool keeps_all) noexcept
    : memory_(memory),
      period_ns_(hello.period_ns),
      deadline_ns_(hello.deadline_ns),
      unix_offset_ns_(hello.unix_offset_ns),
      keeps_all_(keeps_all),
      gaps_end_ns_(hello.opened_ns) {}

/// As with a sampler's missed alarms, the wake-up that follows is what serves them.
void Writer::account_for_gap(std::int64_t due_ns, std::int64_t now) noexcept {
    const std::int64_t from_ns = std::max(next_due_ns_, gaps_end_ns_);
    const std::int64_t cycles = (std::min(due_ns, now + period_ns_ - 1) - from_ns) / period_ns_;
    if (cycles > 0) {
        gaps_end_ns_ = from_ns + cycles * period_ns_;
        put<Entry::Kind::kSkipped>(from_ns, std::min(now - from_ns, kLatestNs), cycles);
        next_asking_ns_ = 0;  // It may be a spike.
    }
}

void Writer::close(std::int64_t now) noexcept {
    const std::int64_t hung_ns = now - std::max(last_call_ns_, next_due_ns_);
    const bool is_working = woke_ns_ != 0;
    if (is_working && hung_ns >= kHungNs) {
        account_for_gap(kUnbounded, now);
    }
    // A cycle that is merely left has no run time.
    if (is_working && (now - woke_ns_ > deadline_ns_ || hung_ns >= kHungNs)) {
        done(now);
    }
    closed_late_ = !is_working && hung_ns >= kHungNs;
    memory_.closed_late = closed_late_ ? 1 : 0;
    memory_.closed = kLoopProtocol;
}

Result Writer::result() const {
    constexpr std::uint64_t kMostSamples = std::uint64_t{1} << 56;
    const auto nothing = std::make_unique<Accounts>();
    Result all = not_spilled_.settled()->since(*nothing, kMostSamples, unix_offset_ns_);
    try {
        all.merge(memory_.spill.settled()->since(*nothing, kMostSamples, unix_offset_ns_));
    } catch (const Error&) {
        all.complete = false;
    }
    for (std::size_t index = 0; index < timelines_.size(); ++index) {
        Series& series = all.series[index];
        series.timeline = timelines_[index].slots();
        const std::uint64_t recorded =
            std::transform_reduce(series.timeline.begin(), series.timeline.end(), std::uint64_t{0}, std::plus{},
                                  std::mem_fn(&TimelineSlot::count));
        series.overruns = recorded - std::min(recorded, series.count());
        series.missed += series.overruns;
        all.complete = all.complete && recorded == series.count();
    }
    if (closed_late_) {
        all.warnings.emplace_back(kClosedLateWarning);
    }
    if (!all.complete) {
        all.warnings.emplace_back("the program overwrote the loop's memory, and samples were lost");
    }
    return all;
}

}  // namespace bc635::loops
