#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <optional>

#include "libbc635/base/time.hpp"

namespace bc635 {

/// The spacing of alarms, from the card's time at which each was seen. Some may have been seen late, or not at all.
class SpacingMeter {
public:
    void add(std::int64_t time_ns) noexcept {
        if (count_ < times_ns_.size()) {
            times_ns_[count_++] = time_ns;
        }
    }

    std::size_t count() const noexcept { return count_; }
    bool has_enough() const noexcept {
        return count_ == times_ns_.size() || (count_ >= 3 && times_ns_[count_ - 1] - times_ns_[0] >= kSecond);
    }

    /// The mean of the gaps that are near their median. It takes two times.
    std::int64_t spacing_ns() const noexcept {
        const Times gaps_ns = sorted_gaps();
        const std::size_t gaps = count_ - 1;
        const std::int64_t median_ns = std::max<std::int64_t>(gaps_ns[gaps / 2], 1);
        std::int64_t sum_ns = 0;
        std::int64_t near = 0;
        for (std::size_t gap = 0; gap < gaps; ++gap) {
            if (std::abs(gaps_ns[gap] - median_ns) <= median_ns / 32) {
                sum_ns += gaps_ns[gap];
                ++near;
            }
        }
        return near > 0 ? sum_ns / near : median_ns;
    }

    /// The spacing, if it differs from this period by more than a few alarms can be out, and than they scatter.
    std::optional<std::int64_t> spacing_other_than(std::int64_t period_ns) const noexcept {
        if (count_ < 2) {
            return std::nullopt;
        }
        const Times gaps_ns = sorted_gaps();
        const std::int64_t scatter_ns =
            count_ == 2 ? period_ns : gaps_ns[(count_ - 1) * 3 / 4] - gaps_ns[(count_ - 1) / 4];
        const std::int64_t seen_ns = spacing_ns();
        const bool differs = std::abs(seen_ns - period_ns) >= std::max(period_ns / 1000, 2 * scatter_ns);
        return differs ? std::optional(seen_ns) : std::nullopt;
    }

private:
    using Times = std::array<std::int64_t, 32>;

    Times sorted_gaps() const noexcept {
        Times gaps_ns{};
        for (std::size_t gap = 0; gap + 1 < count_; ++gap) {
            gaps_ns[gap] = times_ns_[gap + 1] - times_ns_[gap];
        }
        std::sort(gaps_ns.begin(), gaps_ns.begin() + (count_ - 1));
        return gaps_ns;
    }

    Times times_ns_{};
    std::size_t count_ = 0;
};

}  // namespace bc635
