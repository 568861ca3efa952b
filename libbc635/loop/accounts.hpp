// What a loop records, one by one and as sums. It is plain data, since it lies in shared memory.
#pragma once

#include <bc635/result.hpp>

#include <array>
#include <cstdint>
#include <memory>

#include "libbc635/base/time.hpp"
#include "libbc635/result/bucket_layout.hpp"

namespace bc635::loops {

/// A due time further off than these is a mistake, such as a reading of another clock.
inline constexpr std::int64_t kEarliestNs = -kDay;
inline constexpr std::int64_t kLatestNs = 365 * kDay;
/// A loop hangs once it has made no call for this long, and its next cycle is as late.
inline constexpr std::int64_t kHungNs = 50 * kMillisecond;
/// Nothing tells a hang between two cycles from a slow shutdown, so this is all that is said of it.
inline constexpr const char* kClosedLateWarning =
    "a loop was closed long after its next cycle was due; if it hung and was not just shutting down, no figure shows "
    "it";

struct Entry {
    enum class Kind : std::uint32_t {
        kUnwritten,
        kWoke,     ///< The value is the latency, and the detail the thread, or 0.
        kDone,     ///< The value is the run time, and the detail 1 if the deadline was missed.
        kSkipped,  ///< `detail` cycles, the first due at `at_ns` and `value_ns` before the call that passed it over.
        kBadDue,   ///< One wake-up with a mistaken due time.
    };

    Kind kind{};
    std::int32_t cpu = 0;  ///< -1 if it is not known.
    std::int64_t at_ns = 0;
    std::int64_t value_ns = 0;
    std::int64_t detail = 0;
};

/// Counts only rise, so that what is new is the difference from an earlier copy.
struct Accounts {
    using Buckets = std::array<std::uint64_t, bucket_layout::kSize>;

    struct Samples {
        __uint128_t sum = 0;  ///< In two's complement.
        __uint128_t sum_of_squares = 0;
        std::int64_t min_ns = kUnbounded;
        std::int64_t max_ns = -kUnbounded;
        std::int64_t max_at_ns = 0;
        std::int64_t latest_ns = 0;
        std::int64_t latest_at_ns = 0;  ///< 0 unless the latest has yet to be added to the rest.
        Buckets buckets{};

        /// It adds up the sample before, since the CPU can do that while it waits for the clock to give this one.
        [[gnu::always_inline]] void add(std::int64_t value_ns, std::int64_t at_ns) noexcept {
            if (latest_at_ns != 0) {
                add_up(latest_ns, latest_at_ns);
            }
            latest_ns = value_ns;
            latest_at_ns = at_ns;
        }

        [[gnu::always_inline]] void add_up(std::int64_t value_ns, std::int64_t at_ns) noexcept {
            if (value_ns < min_ns) [[unlikely]] {
                min_ns = value_ns;
            }
            if (value_ns > max_ns) [[unlikely]] {
                max_ns = value_ns;
                max_at_ns = at_ns;
            }
            sum += static_cast<__int128_t>(value_ns);
            sum_of_squares += static_cast<__int128_t>(value_ns) * value_ns;
            ++buckets[bucket_layout::index_of(value_ns)];
        }
    };

    std::uint64_t deadline_misses = 0;
    std::uint64_t bad_dues = 0;
    Samples latency;
    Samples runtime;
    Buckets skipped{};

    /// The arguments are those of an Entry.
    template <Entry::Kind kKind>
    [[gnu::always_inline]] void add(std::int64_t at_ns, std::int64_t value_ns, std::int64_t detail,
                                    std::int64_t period_ns) noexcept {
        if constexpr (kKind == Entry::Kind::kWoke) {
            latency.add(value_ns, at_ns);
        } else if constexpr (kKind == Entry::Kind::kDone) {
            runtime.add(value_ns, at_ns);
            deadline_misses += detail;
        } else if constexpr (kKind == Entry::Kind::kSkipped) {
            bucket_layout::spread_missed(value_ns, period_ns, detail,
                                         [this](std::size_t index, std::uint64_t count) { skipped[index] += count; });
        } else {
            bad_dues += detail;
        }
    }

    /// A copy that has the latest samples added up.
    std::unique_ptr<Accounts> settled() const;
    /// What was added since `earlier`; both must be settled. Throws Error if no loop could have left these, or if a
    /// series rose by more than `most`. `unix_offset_ns` leads from CLOCK_MONOTONIC to the wall clock.
    Result since(const Accounts& earlier, std::uint64_t most, std::int64_t unix_offset_ns) const;
};

/// A loop's result with nothing in it: its series are `latency` and then `runtime`.
Result empty_loop_result();
/// For wake-ups of the kind kBadDue.
void count_bad_dues(Result& result, std::uint64_t count);
/// The conditions `loop_policy` and `loop_priority`; none if the thread has gone.
Value scheduling_conditions(int thread);

/// CLOCK_REALTIME less CLOCK_MONOTONIC.
std::int64_t unix_offset_now_ns() noexcept;

}  // namespace bc635::loops
