#include "daemon/applications/loop_tracing.hpp"

#include <algorithm>
#include <array>

#include "engine/perf/access.hpp"
#include "engine/system/cpus.hpp"
#include "engine/trace/explainer.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {

struct LoopTracing::Trace {
    Trace(std::vector<int> traced, const std::shared_ptr<KernelNames>& kernel)
        : cpus(std::move(traced)),
          tracer(cpus, Traced::kOwners),
          explainer(tracer, cpus, [&kernel](std::uint64_t address) {
              const Frames named = kernel ? kernel->frames({&address, 1}) : Frames();
              return named.empty() || named.front() == kUnnamedKernelFrames ? std::string() : named.front();
          }) {}

    std::vector<int> cpus;
    Tracer tracer;
    Explainer explainer;
};

LoopTracing::LoopTracing(EventLoop& loop) : loop_(loop), online_(read_cpu_sets().online) {}

LoopTracing::~LoopTracing() = default;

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
            std::shared_ptr<Trace> trace;
            std::vector<int> cpus;
            std::optional<std::string> denial;
        };
        const auto change = std::make_shared<Change>();
        const auto prepare = [this, change] {
            *change = {std::exchange(trace_, {}), {wanted_.begin(), wanted_.end()}};
        };
        const auto work = [this, change] {
            try {
                if (!change->cpus.empty() && (!change->trace || change->trace->cpus != change->cpus)) {
                    change->trace.reset();  // First, since the service is lent only one instance for loops.
                    change->trace = std::make_shared<Trace>(change->cpus, kernel_);
                }
            } catch (const std::exception& error) {
                change->denial = fmt::format("{}{}", kNoCausesWarning, error.what());
            }
        };
        const auto finish = [this, change](const std::exception_ptr&) {
            --tasks_;
            trace_ = std::move(change->trace);
            denial_ = change->denial;
            if (trace_ && !kernel_) {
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
        (*names)->frames(std::array{std::uint64_t{0}});
    };
    worker_->submit({.work = work, .finish = [this, names](const std::exception_ptr&) { kernel_ = *names; }});
}

void LoopTracing::release() {
    if (!std::exchange(wanted_, {}).empty()) {
        const auto old = std::make_shared<std::shared_ptr<Trace>>();
        worker_->submit({[this, old] {
                             *old = std::exchange(trace_, {});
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
    if (const std::int64_t now = now_ns(CLOCK_MONOTONIC); trace_) {
        trace_->explainer.note_any_sample(trace_->cpus.front(), {now, now});
    }
}

std::vector<Cause> LoopTracing::causes_of_wakeup(const LateWakeup& wakeup) {
    constexpr std::size_t kMostCauses = 8;
    std::map<int, std::span<const TraceEvent>> traces;
    for (const int cpu : trace_ ? trace_->cpus : std::vector<int>()) {
        traces[cpu] = trace_->tracer.read(cpu);
    }
    const auto replay = [this](int cpu, const Holdup& holdup) {
        trace_->explainer.look_at(cpu, cpu);
        return trace_->explainer.causes(holdup, false);
    };
    const std::string name = read_attribute(fmt::format("/proc/{}/comm", wakeup.thread)).value_or("the loop");
    std::vector<Cause> causes = causes_in(stretches_of(traces, wakeup), wakeup.thread, name, replay);
    causes.resize(std::min(causes.size(), kMostCauses));
    return causes;
}

std::vector<Spike> LoopTracing::explain(std::vector<LateWakeup> late, std::int64_t unix_offset_ns) {
    const std::int64_t now = now_ns(CLOCK_MONOTONIC);
    std::ranges::sort(late, std::greater{}, &LateWakeup::latency_ns);
    std::vector<Spike> spikes;
    bool has_time = true;
    for (const LateWakeup& wakeup : late) {
        Spike& spike = spikes.emplace_back(Spike{wakeup.woke_ns + unix_offset_ns, {}, "user", wakeup.latency_ns});
        spike.cpu = wakeup.cpu < 0 ? std::nullopt : std::optional(wakeup.cpu);
        if (!trace_) {
            continue;
        }
        // Not the thread's CPU time: on a busy machine, the event loop is held up for longer than that.
        const std::int64_t began_ns = now_ns(CLOCK_MONOTONIC);
        has_time = has_time && explaining_.allows(spikes.size() == 1, began_ns);
        if (!has_time) {
            spike.causes = {{kUntracedKind, "too many to explain", wakeup.latency_ns}};
            continue;
        }
        spike.causes = causes_of_wakeup(wakeup);
        explaining_.spend(now_ns(CLOCK_MONOTONIC) - began_ns);
    }
    // Another loop may be in the midst of a long stall.
    for (const int cpu : trace_ && !late.empty() ? trace_->cpus : std::vector<int>()) {
        trace_->tracer.forget_before(cpu, now - kMinute);
    }
    return spikes;
}

}  // namespace bc635::daemon
