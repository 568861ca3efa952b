#include "engine/measure/spike_watch.hpp"

#include <algorithm>
#include <chrono>

#include "engine/stacks/stacks.hpp"
#include "engine/system/cpus.hpp"
#include "engine/system/signals.hpp"
#include "engine/trace/analysis.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// Short enough for the kernel's buffer to last on a CPU that does nothing but switch tasks.
constexpr std::chrono::milliseconds kSpikePollInterval(25);
constexpr std::chrono::milliseconds kFirstSamplesInterval(2);
constexpr int kMostQuickWaits = 100;
constexpr std::size_t kFirstSamples = 5;
constexpr std::chrono::seconds kLongestWaitToEndRun(3);
/// Another sampler of the same CPU may yet report a delay that began sooner.
constexpr std::int64_t kSharedCpuMemoryNs = kSecond;

/// Nothing if the interrupt goes to several CPUs.
std::optional<int> cpu_serving(std::optional<int> irq) {
    const auto cpu =
        irq ? read_integer_attribute(fmt::format("/proc/irq/{}/effective_affinity_list", *irq)) : std::nullopt;
    return cpu ? std::optional(static_cast<int>(*cpu)) : std::nullopt;
}

}  // namespace

SpikeWatch::SpikeWatch(std::vector<Watched> samplers, std::vector<std::string> stages, std::optional<int> irq,
                       const MeasureOptions& options)
    : samplers_(std::move(samplers)), stages_(std::move(stages)), irq_(irq), taken_(samplers_.size()) {
    std::vector<int> measured;
    for (const Watched& sampler : samplers_) {
        if (std::ranges::count(measured, sampler.cpu) == 0) {
            measured.push_back(sampler.cpu);
        }
    }
    std::vector<int> traced = measured;
    if (const auto cpu = cpu_serving(irq_); cpu && std::ranges::count(traced, *cpu) == 0) {
        traced.insert(std::ranges::lower_bound(traced, *cpu), *cpu);
        other_cpu_ = cpu;
    }
    start_tracing(traced, options);
    std::vector<Stacks::Guarded> guarded;
    for (const Watched& sampler : samplers_) {
        // A stack belongs to a cause, and a CPU has one guard.
        if (explainer_ && std::ranges::count(guarded, sampler.cpu, &Stacks::Guarded::cpu) == 0) {
            guarded.push_back({sampler.cpu, sampler.thread, sampler.guard});
        }
    }
    stacks_ = std::make_unique<Stacks>(std::move(guarded));
    takes_stacks_ = stacks_->taken();
    follow_interrupt();
    warnings_ = present_warnings();
    const sigset_t blocked = all_signals_but_faults();
    sigset_t own;
    pthread_sigmask(SIG_SETMASK, &blocked, &own);
    thread_ = std::thread([this, measured] { run(measured); });
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

SpikeWatch::~SpikeWatch() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
}

void SpikeWatch::start_tracing(const std::vector<int>& cpus, const MeasureOptions& options) {
    TraceExtras extras{.for_saving = options.stop_at_ns.has_value()};
    std::ranges::transform(samplers_, std::back_inserter(extras.threads), &Watched::thread);
    try {
        if (options.trace_mark) {
            marker_.emplace();
        }
    } catch (const Error& error) {
        why_unmarked_ = error.what();
    }
    try {
        explainer_.emplace(cpus, std::move(extras),
                           [this](std::uint64_t address) { return stacks_->kernel_function(address); });
    } catch (const Error& error) {
        denial_ = fmt::format("{}{}", kNoCausesWarning, error.what());
    }
    if (options.stop_at_ns) {
        tripwire_.emplace(*options.stop_at_ns, explainer_ ? explainer_->tracer().open_switch() : Fd());
        for (const Watched& sampler : samplers_) {
            sampler.samples->set_tripwire(&*tripwire_);
        }
    }
}

std::string SpikeWatch::trace_file() {
    const std::lock_guard working(work_mutex_);
    if (!explainer_) {
        throw environment_error("the kernel could not be traced");
    }
    return explainer_->tracer().as_file();
}

void SpikeWatch::run(const std::vector<int>& measured_cpus) {
    pthread_setname_np(pthread_self(), "bc635-spikes");
    avoid_cpus(measured_cpus);
    // The first samples are asked for quickly, so that the usual way back is known for the first spikes.
    int quick_waits = kMostQuickWaits;
    auto poll_at = std::chrono::steady_clock::now() + kSpikePollInterval;
    while (true) {
        const bool is_quick = quick_waits > 0 && usual_samples_ < kFirstSamples * samplers_.size();
        std::unique_lock lock(mutex_);
        const bool is_asked =
            changed_.wait_until(lock, is_quick ? std::chrono::steady_clock::now() + kFirstSamplesInterval : poll_at,
                                [this] { return stopping_ || answered_ < asked_; });
        if (stopping_) {
            return;
        }
        lock.unlock();

        const std::lock_guard working(work_mutex_);
        quick_waits -= is_quick && !is_asked ? 1 : 0;
        note_usual_samples();
        const bool is_due = std::chrono::steady_clock::now() >= poll_at;
        if (is_due) {
            follow_interrupt();
        }
        if (is_due || is_asked) {
            catch_up();
        }
        if (is_due) {
            poll_at = std::chrono::steady_clock::now() + kSpikePollInterval;
        }
    }
}

void SpikeWatch::publish(const SpikeLog& found, std::uint64_t asked) {
    {
        const std::lock_guard lock(mutex_);
        if (!found.culprits.empty()) {
            log_.merge(found);
        }
        warnings_ = present_warnings();
        answered_ = asked;
    }
    changed_.notify_all();
}

void SpikeWatch::note_usual_samples() {
    for (const Watched& sampler : samplers_) {
        if (const auto any = sampler.samples->take_any(stages_.size() - 1); any && explainer_) {
            explainer_->note_any_sample(sampler.cpu, holdup_of(sampler, *any));
            ++usual_samples_;
        }
    }
}

void SpikeWatch::mark(const Spike& spike, std::int64_t end_ns) {
    try {
        if (marker_) {
            marker_->mark(spike, end_ns);
        }
    } catch (const Error& error) {
        why_unmarked_ = error.what();
    }
}

void SpikeWatch::follow_interrupt() {
    if (irq_ && other_cpu_) {
        // One that has been steered away moves only when it next comes.
        const auto steered_to = read_integer_attribute(fmt::format("/proc/irq/{}/smp_affinity_list", *irq_));
        const bool stays = steered_to.value_or(*other_cpu_) == *other_cpu_ && cpu_serving(irq_) == other_cpu_;
        stacks_->cover(stays ? other_cpu_ : std::nullopt);
    }
}

std::vector<std::string> SpikeWatch::warnings() {
    const std::lock_guard lock(mutex_);
    return warnings_;
}

std::vector<std::string> SpikeWatch::present_warnings() const {
    std::vector<std::string> all = stacks_->warnings();
    if (!why_unmarked_.empty()) {
        all.push_back("spikes were not written by --trace-mark: " + why_unmarked_);
    }
    return all;
}

SpikeLog SpikeWatch::collect(Waiting waiting) {
    std::unique_lock lock(mutex_);
    const auto is_answered = [this, asked = ++asked_] { return answered_ >= asked; };
    ends_run_ = waiting == Waiting::kToEndRun;
    changed_.notify_all();
    if (waiting == Waiting::kForAll) {
        changed_.wait(lock, is_answered);
    } else if (ends_run_) {
        take_late_samples();
        changed_.wait_for(lock, kLongestWaitToEndRun, is_answered);
    } else {
        const std::int64_t began_ns = now_ns(CLOCK_MONOTONIC);
        changed_.wait_for(lock, std::chrono::nanoseconds(waiting_.left_ns(began_ns)), is_answered);
        waiting_.spend(now_ns(CLOCK_MONOTONIC) - began_ns);
    }
    return std::exchange(log_, {});
}

void SpikeWatch::take_late_samples() {
    for (std::size_t index = 0; index < samplers_.size(); ++index) {
        const LateSamples::Taken more = samplers_[index].samples->take();
        std::ranges::copy(more.samples, std::back_inserter(taken_[index].samples));
        taken_[index].dropped += more.dropped;
    }
}

void SpikeWatch::catch_up() {
    std::unique_lock lock(mutex_);
    const std::uint64_t asked = asked_;
    if (!std::exchange(ends_run_, false)) {
        stacks_->begin_round();
        take_late_samples();
    }
    const auto late = std::exchange(taken_, std::vector<LateSamples::Taken>(samplers_.size()));
    lock.unlock();
    stacks_->look();
    note_usual_samples();
    SpikeLog found;
    std::vector<Spike> spikes;
    for (std::size_t index = 0; index < samplers_.size(); ++index) {
        const Watched& sampler = samplers_[index];
        const LateSamples::Taken& taken = late[index];
        if (!taken.samples.empty()) {
            std::ranges::move(explain(sampler, taken.samples), std::back_inserter(spikes));
        }
        if (taken.dropped > 0) {
            found.merge({.culprits = {{kUntracedKind, kUnloggedName, taken.dropped}}});
        }
    }
    if (!spikes.empty()) {
        found.add(std::move(spikes));
    }
    publish(found, asked);
}

Holdup SpikeWatch::holdup_of(const Watched& sampler, const LateSample& sample) const {
    return {.start_ns = sample.monotonic_ns - sample.latency_ns,
            .end_ns = sample.monotonic_ns,
            .thread = sampler.thread,
            .awaits_interrupt = true,
            .ends_in_handler = stages_[sample.stage] == "irq",
            .irq = irq_.value_or(-1)};
}

std::vector<Spike> SpikeWatch::explain(const Watched& sampler, const std::vector<LateSample>& samples) {
    std::vector<Spike> spikes;
    spikes.reserve(samples.size());
    std::int64_t earliest_ns = kUnbounded;
    for (const LateSample& sample : samples) {
        spikes.push_back({sample.unix_ns, sampler.cpu, stages_[sample.stage], sample.latency_ns});
        mark(spikes.back(), sample.monotonic_ns);
        earliest_ns = std::min(earliest_ns, sample.monotonic_ns - sample.latency_ns);
    }
    if (!explainer_) {
        return spikes;
    }
    const Explainer::Scene& scene = explainer_->look_at(sampler.cpu, cpu_serving(irq_).value_or(sampler.cpu));
    explaining_.explain(spikes, [&](std::size_t index) {
        const Holdup holdup = holdup_of(sampler, samples[index]);
        if (holdup.end_ns > tripped_ns()) {
            return causes_of({}, holdup);  // The trace had been stopped.
        }
        std::vector<Cause> causes = explainer_->causes(holdup, samples[index].stage + 1 == stages_.size());
        if (holdup.ends_in_handler || scene.irq_cpu == scene.cpu) {
            stacks_->attach(causes, holdup, scene.irq_cpu, scene.irq_events);
        } else {
            stacks_->attach(causes, holdup, scene.cpu, scene.own_events, scene.irq_cpu, scene.irq_events);
        }
        return causes;
    });
    if (std::ranges::count(samplers_, sampler.cpu, &Watched::cpu) > 1) {
        earliest_ns -= kSharedCpuMemoryNs;
    }
    explainer_->tracer().forget_before(scene.cpu, earliest_ns);
    explainer_->tracer().forget_before(scene.irq_cpu, earliest_ns);
    return spikes;
}

}  // namespace bc635
