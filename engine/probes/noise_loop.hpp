#pragma once

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/probes/spinning.hpp"

namespace bc635 {

/// A time in which the loop made no progress, on CLOCK_MONOTONIC.
struct NoiseGap {
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;

    std::int64_t length_ns() const noexcept { return end_ns - start_ns; }
};

/// One stretch of reading the counter back to back.
struct NoiseSpin {
    std::int64_t start_ns = 0;
    std::int64_t end_ns = 0;
    std::uint64_t passes = 0;
    std::vector<NoiseGap> gaps;
};

/// How long an undisturbed pass of the loop takes.
std::int64_t quickest_pass_ns(const ProbeCounter& counter);

/// One CPU's loop, and the rings that carry its findings to one reader. When they are full the loop rests, so that
/// every gap in the time observed is counted.
class NoiseLoop {
public:
    NoiseLoop(ProbeCounter counter, SpinPace pace, std::int64_t pass_ns, std::int64_t threshold_ns);

    /// Spins and rests for that long. It allocates nothing and takes no lock.
    void run(std::int64_t duration_ns, const std::atomic<bool>& stopping) noexcept;
    /// The spins that have ended since the last call.
    std::vector<NoiseSpin> collect();
    /// What `run` touches, to be locked into memory.
    std::vector<std::span<const std::byte>> memory() const;

private:
    struct Anchor {
        std::uint64_t ticks = 0;
        std::int64_t ns = 0;
    };
    struct RawGap {
        std::uint64_t from = 0;
        std::uint64_t to = 0;
    };
    struct RawSpin {
        Anchor before;
        Anchor after;
        RawGap extent;
        std::uint64_t passes = 0;
        std::uint64_t gaps_end = 0;  ///< How many gaps there have been, these included.
    };

    Anchor anchor() const noexcept;
    void spin_until(std::int64_t end_ns) noexcept;
    template <typename ReadTicks>
    void watch_counter(RawSpin& spin, std::uint64_t length, ReadTicks read) noexcept;
    NoiseSpin in_nanoseconds(const RawSpin& raw) const;

    ProbeCounter counter_;
    SpinPace pace_;
    std::int64_t pass_ns_;
    std::int64_t longest_pass_ticks_;
    std::vector<RawGap> gaps_;
    std::vector<RawSpin> spins_;
    std::uint64_t gaps_written_ = 0;
    std::atomic<std::uint64_t> spins_written_{0};
    std::atomic<std::uint64_t> gaps_read_{0};
    std::atomic<std::uint64_t> spins_read_{0};
};

}  // namespace bc635
