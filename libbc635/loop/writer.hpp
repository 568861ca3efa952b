#pragma once

#include <algorithm>

#include "libbc635/loop/wire.hpp"

namespace bc635::loops {

/// A timeline of fixed size, whose slots double in length when they run out.
class FixedTimeline {
public:
    [[gnu::always_inline]] void add(std::int64_t value_ns, std::int64_t unix_ns) noexcept {
        if (unix_ns >= current_ends_ns_) [[unlikely]] {
            move_to(unix_ns);
        }
        Slot& slot = slots_[current_];
        slot = {slot.count + 1, std::max(slot.max_ns, value_ns)};
    }

    std::vector<TimelineSlot> slots() const;

private:
    struct Slot {
        std::uint64_t count = 0;
        std::int64_t max_ns = -kUnbounded;
    };

    void move_to(std::int64_t unix_ns) noexcept;

    std::int64_t length_ns_ = kSecond;
    std::int64_t first_ = 0;  ///< In lengths since 1970.
    std::int64_t current_ends_ns_ = 0;
    std::size_t current_ = 0;
    std::array<Slot, 512> slots_{};
};

/// The program's side of the memory. It takes no index from there, so a stray write cannot crash it.
/// It is large: keep it off the stack.
class Writer {
public:
    /// With `keeps_all`, it can give a result of its own.
    Writer(Memory& memory, const Hello& hello, bool keeps_all) noexcept;

    /// `whereabouts` gives the thread and its CPU. That takes time, so it is asked only for a spike, and now and then.
    [[gnu::always_inline]] void woke(std::int64_t due_ns, std::int64_t now, const auto& whereabouts) noexcept {
        woke_ns_ = now;
        if (due_ns < now - kLatestNs || due_ns > now - kEarliestNs) [[unlikely]] {
            put<Entry::Kind::kBadDue>(now, 0, 1);
            deadline_at_ns_ = kUnbounded;
            next_due_ns_ = now + period_ns_;
        } else {
            if (due_ns - period_ns_ >= next_due_ns_) [[unlikely]] {
                account_for_gap(due_ns, now);
            }
            std::pair<int, int> where(0, -1);
            if (now >= next_asking_ns_ || now - due_ns > memory_.spike_ns.load(std::memory_order_relaxed))
                [[unlikely]] {
                where = whereabouts();
                thread_ = where.first;
                next_asking_ns_ = now + 10 * kMillisecond;
            }
            put<Entry::Kind::kWoke>(now, now - due_ns, where.first, where.second);
            deadline_at_ns_ = due_ns + deadline_ns_;
            next_due_ns_ = due_ns + period_ns_;
            gaps_end_ns_ = std::max(gaps_end_ns_, std::min(due_ns, now) + period_ns_);
        }
        memory_.next_due_ns.store(next_due_ns_, std::memory_order_relaxed);
        end_call(now);
    }

    [[gnu::always_inline]] void done(std::int64_t now) noexcept {
        if (woke_ns_ != 0) {
            put<Entry::Kind::kDone>(now, std::min(now - woke_ns_, kLatestNs), now > deadline_at_ns_ ? 1 : 0);
            woke_ns_ = 0;
            end_call(now);
        }
    }

    /// The last call.
    void close(std::int64_t now) noexcept;

    /// Everything that was recorded, without conditions.
    Result result() const;
    int thread() const noexcept { return thread_; }

private:
    /// It takes no Entry, since building one on the stack and copying it stalls the CPU.
    template <Entry::Kind kKind>
    [[gnu::always_inline]] void put(std::int64_t at_ns, std::int64_t value_ns, std::int64_t detail,
                                    int cpu = -1) noexcept {
        const bool fits = head_ - memory_.tail.load(std::memory_order_acquire) < Memory::kRoom;
        if (fits) {
            memory_.ring[head_ % Memory::kRoom] = {kKind, cpu, at_ns, value_ns, detail};
            memory_.head.store(++head_, std::memory_order_release);
        } else {
            memory_.spill_writes.store(++spill_writes_, std::memory_order_relaxed);
            // Readers on other CPUs must see the odd count before any sum.
            fence(std::memory_order_release);
            memory_.spill.add<kKind>(at_ns, value_ns, detail, period_ns_);
            memory_.spill_writes.store(++spill_writes_, std::memory_order_release);
        }
        if (!keeps_all_) {
            return;
        }
        if (fits) {
            not_spilled_.add<kKind>(at_ns, value_ns, detail, period_ns_);
        }
        if constexpr (kKind == Entry::Kind::kWoke || kKind == Entry::Kind::kDone) {
            timelines_[kKind == Entry::Kind::kWoke ? 0 : 1].add(value_ns, at_ns + unix_offset_ns_);
        }
    }

    void end_call(std::int64_t now) noexcept {
        last_call_ns_ = now;
        memory_.working_since_ns.store(woke_ns_, std::memory_order_relaxed);
        memory_.last_call_ns.store(now, std::memory_order_release);
    }

    void account_for_gap(std::int64_t due_ns, std::int64_t now) noexcept;

    Memory& memory_;
    std::int64_t period_ns_;
    std::int64_t deadline_ns_;
    std::int64_t unix_offset_ns_;
    bool keeps_all_;
    bool closed_late_ = false;
    int thread_ = 0;
    std::uint64_t head_ = 0;
    std::uint64_t spill_writes_ = 0;
    std::int64_t next_asking_ns_ = 0;
    std::int64_t woke_ns_ = 0;
    std::int64_t last_call_ns_ = 0;
    std::int64_t deadline_at_ns_ = 0;
    std::int64_t next_due_ns_ = kUnbounded;
    std::int64_t gaps_end_ns_;  ///< No cycle that was due before this can still be missed.
    std::array<FixedTimeline, 2> timelines_;
    Accounts not_spilled_;
};

}  // namespace bc635::loops
