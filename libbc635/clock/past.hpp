#pragma once

#include "libbc635/clock/shared_words.hpp"
#include "libbc635/clock/stretch.hpp"

namespace bc635 {

/// The latest stretches, from one writer for any number of readers, none of whom waits. All zeros is an empty one.
class ClockPast {
public:
    /// The promised 10 s, and the time that a caller may take to ask.
    static constexpr std::int64_t kOldestStampNs = 10'250 * kMillisecond;

    /// Call it about ten times a second. More calls do no harm.
    void add(const HostMoment& now, const ClockModel& model) noexcept;

    /// As bc635_clock_convert.
    int convert(std::int64_t stamp_ns, bc635_time& time, ReadMoment read_moment = HostMoment::read) const noexcept;

private:
    /// They reach back far enough even if each holds a step.
    static constexpr std::size_t kKept = 256;
    static constexpr std::int64_t kLeastSpacingNs = 90 * kMillisecond;

    std::optional<ClockStretch> stretch(std::uint64_t number) const noexcept;

    std::atomic<std::uint64_t> count_;
    std::array<SharedWords<ClockStretch>, kKept> ring_;
};

}  // namespace bc635
