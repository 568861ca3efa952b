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

/// A loop that keeps no grid has skipped nothing by being a little off, but no hang may vanish.
void Writer::account_for_gap(std::int64_t due_ns, std::int64_t now) noexcept {
    const std::int64_t from_ns = std::max(next_due_ns_, gaps_end_ns_);
    const std::int64_t cycles = (std::min(due_ns, now + period_ns_ - 1) - from_ns) / period_ns_;
    if (cycles <= 0 || ((due_ns - next_due_ns_) % period_ns_ != 0 && cycles * period_ns_ < kHungNs)) {
        return;
    }
    gaps_end_ns_ = from_ns + cycles * period_ns_;
    const std::int64_t late_ns = std::min(last_call_ns_ - from_ns, kLatestNs);
    const bool hung = gaps_end_ns_ - last_call_ns_ >= kHungNs + period_ns_;
    const std::int64_t skipped =
        hung ? std::clamp<std::int64_t>(floor_div(late_ns, period_ns_) + 1, 0, cycles) : cycles;
    if (skipped > 0) {
        put<Entry::Kind::kSkipped>(from_ns, std::max<std::int64_t>(late_ns, 0), skipped);
    }
    if (skipped < cycles) {
        put<Entry::Kind::kAbsent>(from_ns + skipped * period_ns_, 0, cycles - skipped);
    }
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
    if (!all.complete) {
        all.warnings.emplace_back("the program overwrote the loop's memory, and samples were lost");
    }
    return all;
}

}  // namespace bc635::loops
