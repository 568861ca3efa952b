#include "engine/trace/explaining_time.hpp"

#include <algorithm>

#include "libbc635/base/lists.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {

void ExplainingTime::explain(std::span<Spike> spikes,
                             const std::function<std::vector<Cause>(std::size_t index)>& find_causes) {
    constexpr std::size_t kMostCauses = 8;
    const clockid_t clock = thread_ == Thread::kOwn ? CLOCK_THREAD_CPUTIME_ID : CLOCK_MONOTONIC;
    // Time that is earned meanwhile waits for the next call, so that this one ends within the reserve.
    const std::int64_t called_ns = now_ns(CLOCK_MONOTONIC);
    const std::vector<std::size_t> order = descending_order(spikes, &Spike::latency_ns);
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
        Spike& spike = spikes[order[rank]];
        if (!allows(rank, called_ns)) {
            spike.causes = {{kUntracedKind, "too many to explain", spike.latency_ns}};
            continue;
        }
        const std::int64_t began_ns = now_ns(clock);
        spike.causes = find_causes(order[rank]);
        spike.causes.resize(std::min(spike.causes.size(), kMostCauses));
        spend(now_ns(clock) - began_ns);
    }
}

bool ExplainingTime::allows(std::size_t rank, std::int64_t monotonic_ns) noexcept {
    constexpr std::size_t kAlwaysExplained = 5;
    // So that one caller's flood leaves time for the worst spikes of the others.
    const std::int64_t kept_back_ns = thread_ == Thread::kShared && rank > 0 ? kReserveNs / 2 : 0;
    return allowance_.left_ns(monotonic_ns) >= std::clamp<std::int64_t>(last_cost_ns_ + kept_back_ns, 1, kReserveNs) ||
           (thread_ == Thread::kOwn && rank < kAlwaysExplained);
}

void ExplainingTime::spend(std::int64_t cost_ns) noexcept {
    allowance_.spend(cost_ns);
    last_cost_ns_ = cost_ns;
}

}  // namespace bc635
