#pragma once

#include <bc635/result.hpp>

#include <array>
#include <cstdint>

#include "libbc635/result/bucket_layout.hpp"

namespace bc635 {

/// A counter for every bucket of the layout, so that adding never allocates.
class BucketCounters {
public:
    void add(std::size_t index, std::uint64_t count) noexcept {
        counts_[index] += count;
        used_[index / 64] |= std::uint64_t{1} << (index % 64);
    }

    /// Empties the counters. `earliest_ns` is the low edge for samples below zero.
    Histogram drain(std::int64_t earliest_ns);

private:
    std::array<std::uint64_t, (bucket_layout::kSize + 63) / 64> used_{};
    std::array<std::uint64_t, bucket_layout::kSize> counts_{};
};

/// A Series in a form that a real-time thread can add to. It takes about 240 KiB, so keep it off the stack.
class Tally {
public:
    struct Counts {
        std::uint64_t missed = 0;
        std::uint64_t unarmed = 0;
        std::uint64_t overruns = 0;
        std::uint64_t spurious = 0;
    };

    /// The second form says when it was taken, for the timeline.
    void add_sample(std::int64_t value_ns) noexcept;
    void add_sample(std::int64_t value_ns, std::int64_t unix_ns) noexcept;
    /// Adds missed alarms: the first `first_ns` late, each next one `period_ns` less. The work is bounded by the number
    /// of buckets, however many alarms there are.
    void add_missed(std::int64_t first_ns, std::int64_t period_ns, std::uint64_t alarms) noexcept;
    Counts& counts() noexcept { return counts_; }

    /// Empties the tally.
    Series drain();

private:
    struct Moments {
        std::uint64_t count = 0;
        std::int64_t min_ns = 0;
        std::int64_t max_ns = 0;
        std::int64_t max_at_unix_ns = 0;
        __int128_t sum = 0;
        __uint128_t sum_of_squares = 0;
    };

    void add_to_timeline(std::int64_t value_ns, std::int64_t unix_ns) noexcept;

    Moments moments_;
    std::array<TimelineSlot, 16> slots_{};  ///< Seconds, unless nobody drains them for long.
    std::size_t slots_used_ = 0;
    Counts counts_;
    BucketCounters samples_;
    BucketCounters missed_;
};

}  // namespace bc635
