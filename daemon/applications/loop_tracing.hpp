#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "daemon/loop/worker.hpp"
#include "engine/stacks/kernel_symbols.hpp"
#include "engine/trace/explainer.hpp"
#include "engine/trace/explaining_time.hpp"
#include "engine/trace/loop_causes.hpp"

namespace bc635::daemon {

/// The one trace that explains the spikes of all loops. It runs only while there is a threshold and a loop.
/// Starting and stopping it take the kernel long, so a worker does that.
class LoopTracing {
public:
    static constexpr std::size_t kMostCpus = 16;

    explicit LoopTracing(EventLoop& loop);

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
    std::vector<Spike> explain(const std::vector<LateWakeup>& late, std::int64_t unix_offset_ns);

private:
    void read_symbols();
    std::vector<Cause> causes_of_wakeup(const LateWakeup& wakeup);

    EventLoop& loop_;
    std::vector<int> online_;
    std::optional<std::int64_t> threshold_ns_;
    std::set<int> wanted_;
    std::shared_ptr<KernelNames> kernel_;
    std::shared_ptr<Explainer> explainer_;
    std::optional<std::string> denial_;
    int tasks_ = 0;
    ExplainingTime explaining_{ExplainingTime::Thread::kShared};  ///< The event loop's, for all loops together.
    std::optional<Worker> worker_;
};

}  // namespace bc635::daemon
