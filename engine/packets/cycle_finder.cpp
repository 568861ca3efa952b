#include "engine/packets/cycle_finder.hpp"

#include <algorithm>
#include <cstdlib>

namespace bc635 {
namespace {

/// A stream has so many packets to catch up, or to return to its phase.
constexpr std::size_t kPacketsOfPatience = 32;
constexpr std::size_t kLongestBacklog = 100'000;

}  // namespace

std::vector<CycleFinder::Packet> CycleFinder::add(const Packet& packet) {
    std::vector<Packet> decided;
    waiting_.push_back(packet);
    if (waiting_.size() > examined_ + kPacketsOfPatience) {
        examine(decided);
    }
    return decided;
}

std::vector<CycleFinder::Packet> CycleFinder::finish() {
    std::vector<Packet> decided;
    while (examined_ < waiting_.size()) {
        examine(decided);
    }
    if (examined_ > 0) {
        // Nothing follows to show whether the last is early, or has left cycles empty.
        const Packet& last = waiting_.back();
        const std::int64_t cycle = cycle_at(last);
        const bool is_in_turn = cycle - *anchor_->arrival.number == last.place - anchor_->place;
        settle(is_in_turn ? std::optional(cycle) : std::nullopt, decided);
    }
    anchor_.reset();
    return decided;
}

void CycleFinder::examine(std::vector<Packet>& decided) {
    const std::size_t at = examined_++;
    Packet packet = waiting_[at];
    if (!anchor_) {
        if (next_keeps_pace(at) && !catches_up_after(at)) {
            packet.arrival.number = 0;
            packet.starts_anew = true;
            anchor_ = packet;
        }
        decided.push_back(packet);
        waiting_.pop_front();
        examined_ = 0;
        return;
    }
    const std::int64_t in_turn = *anchor_->arrival.number + (packet.place - anchor_->place);
    const std::int64_t cycle = cycle_at(packet);
    const bool in_phase = fits(packet.arrival.ns - anchor_->arrival.ns);
    const bool overdue = at >= kPacketsOfPatience;
    if (cycle < in_turn) {
        if (in_phase && next_keeps_pace(at) && cycle > *anchor_->arrival.number) {
            settle(cycle, decided);  // There were more packets than cycles.
        } else if (overdue && !in_phase && cycle + 1 == in_turn && next_keeps_pace(at)) {
            settle(in_turn, decided);  // The phase has moved forward.
        } else if (overdue) {
            settle(std::nullopt, decided);
        }
    } else if ((in_phase && cycle == in_turn) || at >= kLongestBacklog ||
               ((in_phase || overdue) && at + 1 < waiting_.size() && !catches_up_after(at))) {
        settle(cycle, decided);
    }
}

/// Decides the examined packets. The last becomes the anchor, if it is given a cycle.
void CycleFinder::settle(std::optional<std::int64_t> last_cycle, std::vector<Packet>& decided) {
    const std::int64_t last_place = waiting_[examined_ - 1].place;
    std::int64_t cycle = *anchor_->arrival.number;
    std::int64_t place = anchor_->place;
    const bool each_has_one = last_cycle && *last_cycle - cycle >= last_place - place;
    for (; examined_ > 0; --examined_, waiting_.pop_front()) {
        Packet& packet = decided.emplace_back(waiting_.front());
        const std::int64_t own = cycle_at(packet);
        if (last_cycle && examined_ == 1) {
            packet.arrival.number = last_cycle;
        } else if (each_has_one) {
            packet.arrival.number =
                std::clamp(own, cycle + (packet.place - place), *last_cycle - (last_place - packet.place));
        } else if (last_cycle && own > cycle && own < *last_cycle && fits(packet.arrival.ns - anchor_->arrival.ns)) {
            packet.arrival.number = own;
        }
        cycle = packet.arrival.number.value_or(cycle);
        place = packet.place;
    }
    anchor_ = last_cycle ? std::optional(decided.back()) : std::nullopt;
}

/// Packets are far more often late than early.
std::int64_t CycleFinder::cycle_at(const Packet& packet) const noexcept {
    return *anchor_->arrival.number + (packet.arrival.ns - anchor_->arrival.ns + period_ns_ / 4) / period_ns_;
}

bool CycleFinder::fits(std::int64_t length_ns) const noexcept {
    return std::abs(length_ns - nearest_cycles(length_ns) * period_ns_) <= period_ns_ / 4;
}

bool CycleFinder::next_keeps_pace(std::size_t at) const noexcept {
    if (at + 1 == waiting_.size()) {
        return false;
    }
    const std::int64_t gap_ns = waiting_[at + 1].arrival.ns - waiting_[at].arrival.ns;
    return gap_ns > period_ns_ / 2 && fits(gap_ns);
}

/// A stream that catches up was late. One that goes on at its pace has left cycles empty.
bool CycleFinder::catches_up_after(std::size_t at) const noexcept {
    const Packet& packet = waiting_[at];
    // One packet that is early by itself repays nothing.
    bool was_ahead = false;
    const std::size_t end = std::min(waiting_.size(), at + 1 + kPacketsOfPatience);
    for (std::size_t later = at + 1; later < end; ++later) {
        const bool is_ahead =
            nearest_cycles(waiting_[later].arrival.ns - packet.arrival.ns) < waiting_[later].place - packet.place;
        if (is_ahead && (was_ahead || later + 1 == waiting_.size())) {
            return true;
        }
        was_ahead = is_ahead;
    }
    return false;
}

}  // namespace bc635
