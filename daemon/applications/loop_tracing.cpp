#include "daemon/applications/loop_tracing.hpp"

#include <algorithm>

#include "engine/perf/access.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {

LoopTracing::LoopTracing(EventLoop& loop) : loop_(loop), online_(read_cpu_sets().online) {}

void LoopTracing::set_threshold(std::optional<std::int64_t> threshold_ns) {
    threshold_ns_ = threshold_ns;
    if (!threshold_ns_) {
        release();
    }
}

void LoopTracing::cover(const std::set<int>& cpus, const Action& then) {
    const std::size_t known = wanted_.size();
    for (const int cpu : cpus) {
        if (threshold_ns_ && wanted_.size() < kMostCpus && std::ranges::binary_search(online_, cpu)) {
            wanted_.insert(cpu);
        }
    }
    if (wanted_.size() > known) {
        if (!worker_) {
            worker_.emplace(loop_);
        }
        struct Change {
            std::shared_ptr<Explainer> explainer;
            std::vector<int> cpus;
            std::optional<std::string> denial;
        };
        const auto change = std::make_shared<Change>();
        const auto prepare = [this, change] {
            *change = {std::exchange(explainer_, {}), {wanted_.begin(), wanted_.end()}};
        };
        const auto work = [this, change] {
            try {
                if (!change->cpus.empty() && (!change->explainer || change->explainer->cpus() != change->cpus)) {
                    change->explainer.reset();  // First, since the service is lent only one instance for loops.
                    change->explainer = std::make_shared<Explainer>(
                        change->cpus, TraceExtras{},
                        [this](std::uint64_t address) { return kernel_ ? kernel_->function_at(address) : ""; });
                }
            } catch (const std::exception& error) {
                change->denial = fmt::format("{}{}", kNoCausesWarning, error.what());
            }
        };
        const auto finish = [this, change](const std::exception_ptr&) {
            --tasks_;
            explainer_ = std::move(change->explainer);
            denial_ = change->denial;
            if (explainer_ && !kernel_) {
                read_symbols();
            }
        };
        ++tasks_;
        worker_->submit({prepare, work, finish});
    }
    if (then) {
        tasks_ == 0 ? then() : worker_->submit({.finish = [then](const std::exception_ptr&) { then(); }});
    }
}

/// No loop waits for this. Without it, owners lack the kernel's functions, and causes nothing.
void LoopTracing::read_symbols() {
    const auto names = std::make_shared<std::shared_ptr<KernelNames>>();
    const auto work = [names] {
        *names = std::make_shared<KernelNames>(open_perf({PerfKind::kSymbols}));
        (*names)->function_at(0);  // The first call reads them.
    };
    worker_->submit({.work = work, .finish = [this, names](const std::exception_ptr&) { kernel_ = *names; }});
}

void LoopTracing::release() {
    if (!std::exchange(wanted_, {}).empty()) {
        const auto old = std::make_shared<std::shared_ptr<Explainer>>();
        worker_->submit({[this, old] {
                             *old = std::exchange(explainer_, {});
                             kernel_.reset();
                         },
                         [old] { old->reset(); }});
    }
}

void LoopTracing::settle() {
    if (worker_) {
        worker_->drain();
    }
}

void LoopTracing::keep_up() {
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); explainer_) {
        explainer_->note_any_sample(explainer_->cpus().front(), {now, now});
    }
}

std::vector<Cause> LoopTracing::causes_of_wakeup(const LateWakeup& wakeup) {
    std::map<int, std::span<const TraceEvent>> traces;
    for (const int cpu : explainer_->cpus()) {
        traces[cpu] = explainer_->tracer().read(cpu);
    }
    const auto replay = [this](int cpu, const Holdup& holdup) {
        explainer_->look_at(cpu, cpu);
        return explainer_->causes(holdup, false);
    };
    const std::string name = read_attribute(fmt::format("/proc/{}/comm", wakeup.thread)).value_or("the loop");
    return causes_in(stretches_of(traces, wakeup), wakeup.thread, name, replay);
}

std::vector<Spike> LoopTracing::explain(const std::vector<LateWakeup>& late, std::int64_t unix_offset_ns) {
    std::vector<Spike> spikes = mapped(late, [&](const LateWakeup& wakeup) {
        const std::optional<int> cpu = wakeup.cpu < 0 ? std::nullopt : std::optional(wakeup.cpu);
        return Spike{wakeup.woke_ns + unix_offset_ns, cpu, "user", wakeup.latency_ns};
    });
    if (explainer_) {
        explaining_.explain(spikes, [&](std::size_t index) { return causes_of_wakeup(late[index]); });
        // Another loop may be in the midst of a long stall.
        explainer_->forget_before(now_ns(CLOCK_MONOTONIC) - kMinute);
    }
    return spikes;
}

}  // namespace bc635::daemon
