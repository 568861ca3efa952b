#pragma once

#include <bc635/spikes.hpp>

#include <functional>
#include <span>

#include "engine/system/allowance.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

/// Spikes can come faster than they are explained. This gives that a quarter of the time, whatever one spike costs.
class ExplainingTime {
public:
    enum class Thread {
        kOwn,     ///< Its CPU time counts, and the five worst spikes of each call are always explained.
        kShared,  ///< All the time for which its other work waits counts, and no spike is sure to be explained.
    };

    explicit ExplainingTime(Thread thread) noexcept : thread_(thread) {}

    /// Gives each spike the largest of its causes, the worst spike first. The rest are "too many to explain".
    void explain(std::span<Spike> spikes, const std::function<std::vector<Cause>(std::size_t index)>& find_causes);

    /// `rank` is 0 for the worst spike of a call.
    bool allows(std::size_t rank, std::int64_t monotonic_ns) noexcept;
    void spend(std::int64_t cost_ns) noexcept;

private:
    static constexpr std::int64_t kReserveNs = 500 * kMillisecond;

    Thread thread_;
    Allowance allowance_{4, kReserveNs};
    std::int64_t last_cost_ns_ = 0;  ///< The next must be able to pay as much, since an allowance keeps no debts.
};

}  // namespace bc635
