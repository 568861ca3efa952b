#include "engine/packets/sequence.hpp"

#include <algorithm>

namespace bc635 {

void SequenceCounts::add(const SequenceCounts& other) noexcept {
    sent += other.sent;
    received += other.received;
    lost += other.lost;
    before_start += other.before_start;
    after_end += other.after_end;
    lost_at_end += other.lost_at_end;
    duplicates += other.duplicates;
    reordered += other.reordered;
}

Sequence::Sequence(const NumberedPacket& first, std::int64_t at_ns, std::int64_t listening_since_ns) noexcept
    : total_(first.total),
      period_ns_(first.period_ns),
      first_heard_(first.number - std::clamp<std::int64_t>((at_ns - first.late_ns - listening_since_ns) / period_ns_, 0,
                                                           first.number)),
      counts_{.before_start = first_heard_} {}

Sequence::Seen Sequence::add(const NumberedPacket& packet, std::int64_t at_ns) {
    if (packet.is_farewell() && packet.total >= next_ && packet.total <= total_) {
        total_ = packet.total;
        bade_farewell_ = true;
        return Seen::kFarewell;
    }
    if (packet.is_farewell() || packet.number >= total_ || packet.period_ns != period_ns_) {
        return Seen::kStray;
    }
    if (packet.number >= next_) {
        if (packet.number > next_) {
            missing_.emplace(next_, packet.number);
        }
        next_ = packet.number + 1;
        highest_at_ns_ = at_ns;
        highest_due_ns_ = at_ns - packet.late_ns;
    } else if (take_missing(packet.number)) {
        ++counts_.reordered;
    } else {
        ++counts_.duplicates;
        return Seen::kRepeated;
    }
    // The oldest stay lost.
    constexpr std::size_t kMostRunsAwaited = 10'000;
    if (missing_.size() > kMostRunsAwaited) {
        missing_.erase(missing_.begin());
    }
    ++counts_.received;
    counts_.before_start -= packet.number < first_heard_ ? 1 : 0;
    return Seen::kNew;
}

bool Sequence::take_missing(std::int64_t number) {
    const auto next = missing_.upper_bound(number);
    if (next == missing_.begin() || std::prev(next)->second <= number) {
        return false;
    }
    const auto run = std::prev(next);
    if (number + 1 < run->second) {
        missing_.emplace(number + 1, run->second);
    }
    if (run->first == number) {
        missing_.erase(run);
    } else {
        run->second = number;
    }
    return true;
}

SequenceCounts Sequence::counts(std::int64_t now_ns) const noexcept {
    SequenceCounts all = counts_;
    all.sent = total_;
    if (!has_ended()) {
        all.lost_at_end =
            std::clamp<std::int64_t>((now_ns - kPatienceNs - highest_due_ns_) / period_ns_, 0, total_ - next_);
        all.after_end = total_ - next_ - all.lost_at_end;
    }
    all.lost = all.sent - all.received - all.before_start - all.after_end;
    return all;
}

bool Sequence::is_in_doubt(std::int64_t end_ns, std::int64_t now_ns) const noexcept {
    const SequenceCounts finally = counts(end_ns + 2 * kPatienceNs);
    return highest_at_ns_ < end_ns && counts(now_ns).lost_at_end < finally.lost_at_end;
}

}  // namespace bc635
