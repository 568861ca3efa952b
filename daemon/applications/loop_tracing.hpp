#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/loop/worker.hpp"
#include "engine/stacks/kernel_symbols.hpp"
#include "engine/system/allowance.hpp"
#include "engine/trace/loop_causes.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// The event loop's time for explaining spikes: a quarter for all loops together, whatever one spike costs.
class ExplainingTime {
public:
    /// Half of the reserve is only for each loop's worst spike, so that one loop's flood leaves the others theirs.
    bool allows(bool is_worst, std::int64_t monotonic_ns) noexcept {
        return allowance_.left_ns(monotonic_ns) >=
               std::min(last_cost_ns_ + (is_worst ? 0 : kReserveNs / 2), kReserveNs);
    }
    void spend(std::int64_t cost_ns) noexcept {
        allowance_.spend(cost_ns);
        last_cost_ns_ = cost_ns;
    }

private:
    static constexpr std::int64_t kReserveNs = 500 * kMillisecond;

    Allowance allowance_{4, kReserveNs};
    std::int64_t last_cost_ns_ = 0;  ///< The next must be able to pay as much, since an allowance keeps no debts.
};

/// The one trace that explains the spikes of all loops. It runs only while there is a threshold and a loop.
/// Starting and stopping it take the kernel long, so a worker does that.
class LoopTracing {
public:
    static constexpr std::size_t kMostCpus = 16;

    explicit LoopTracing(EventLoop& loop);
    ~LoopTracing();

    const std::optional<std::int64_t>& threshold_ns() const noexcept { return threshold_ns_; }
    void set_threshold(std::optional<std::int64_t> threshold_ns);
    /// Why there is no trace, as a warning.
    const std::optional<std::string>& denial() const noexcept { return denial_; }

    /// Traces these CPUs too, as far as there is room. `then` runs once it is known whether there is a trace.
    void cover(const std::set<int>& cpus, const Action& then = {});
    void release();
    /// Waits until every `cover` and `release` has taken effect.
    void settle();
    /// Call it often, so that what firmware or a hypervisor took can be dated.
    void keep_up();

    /// A spike for each. The worst are explained first, while there is time.
    std::vector<Spike> explain(std::vector<LateWakeup> late, std::int64_t unix_offset_ns);

private:
    struct Trace;

    void read_symbols();
    std::vector<Cause> causes_of_wakeup(const LateWakeup& wakeup);

    EventLoop& loop_;
    std::vector<int> online_;
    std::optional<std::int64_t> threshold_ns_;
    std::set<int> wanted_;
    std::shared_ptr<KernelNames> kernel_;
    std::shared_ptr<Trace> trace_;
    std::optional<std::string> denial_;
    int tasks_ = 0;
    ExplainingTime explaining_;
    std::optional<Worker> worker_;
};

}  // namespace bc635::daemon
