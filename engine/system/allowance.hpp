#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

namespace bc635 {

/// Time for work that must not take over: a part of the time that passes, saved up to a reserve. It starts full.
class Allowance {
public:
    Allowance(std::int64_t one_part_in, std::int64_t reserve_ns) noexcept
        : one_part_in_(one_part_in), reserve_ns_(reserve_ns), left_ns_(reserve_ns) {}

    std::int64_t left_ns(std::int64_t monotonic_ns) noexcept {
        const std::int64_t earned_ns = (monotonic_ns - std::exchange(looked_ns_, monotonic_ns)) / one_part_in_;
        return left_ns_ = std::min(left_ns_ + earned_ns, reserve_ns_);
    }

    /// It keeps no debts.
    void spend(std::int64_t spent_ns) noexcept { left_ns_ = std::max<std::int64_t>(left_ns_ - spent_ns, 0); }

private:
    std::int64_t one_part_in_;
    std::int64_t reserve_ns_;
    std::int64_t left_ns_;
    std::int64_t looked_ns_ = 0;
};

}  // namespace bc635
