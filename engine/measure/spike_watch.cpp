#include "engine/measure/spike_watch.hpp"

#include <algorithm>
#include <chrono>
#include <csignal>
#include <limits>

#include "engine/system/cpus.hpp"
#include "engine/trace/analysis.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// Short enough for the kernel's buffer to last on a CPU that does nothing but switch tasks.
constexpr std::chrono::milliseconds kSpikePollInterval(25);
constexpr std::size_t kMostCauses = 8;

/// Nothing if the interrupt goes to several CPUs.
std::optional<int> cpu_serving(std::optional<int> irq) {
    const auto cpu =
        irq ? read_integer_attribute(fmt::format("/proc/irq/{}/effective_affinity_list", *irq)) : std::nullopt;
    return cpu ? std::optional(static_cast<int>(*cpu)) : std::nullopt;
}

}  // namespace

SpikeWatch::SpikeWatch(std::vector<Watched> samplers, std::vector<std::string> stages, std::optional<int> irq)
    : samplers_(std::move(samplers)), stages_(std::move(stages)), irq_(irq) {
    std::vector<int> measured;
    std::ranges::transform(samplers_, std::back_inserter(measured), &Watched::cpu);
    std::vector<int> traced = measured;
    if (const auto cpu = cpu_serving(irq_); cpu && std::ranges::count(traced, *cpu) == 0) {
        traced.insert(std::ranges::lower_bound(traced, *cpu), *cpu);
    }
    try {
        tracer_ = std::make_unique<Tracer>(traced, Traced::kCauses);
    } catch (const Error& error) {
        denial_ = fmt::format("{}{}", kNoCausesWarning, error.what());
    }
    sigset_t all;
    sigset_t own;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &own);
    thread_ = std::thread([this, measured] { run(measured); });
    pthread_sigmask(SIG_SETMASK, &own, nullptr);
}

SpikeWatch::~SpikeWatch() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    stop_.notify_one();
    thread_.join();
}

void SpikeWatch::run(const std::vector<int>& measured_cpus) {
    pthread_setname_np(pthread_self(), "bc635-spikes");
    avoid_cpus(measured_cpus);
    std::unique_lock lock(mutex_);
    while (!stop_.wait_for(lock, kSpikePollInterval, [this] { return stopping_; })) {
        catch_up();
    }
}

SpikeLog SpikeWatch::collect() {
    const std::lock_guard lock(mutex_);
    catch_up();
    return std::exchange(log_, {});
}

void SpikeWatch::catch_up() {
    std::vector<Spike> spikes;
    for (const Watched& sampler : samplers_) {
        const LateSamples::Taken taken = sampler.samples->take();
        if (!taken.samples.empty()) {
            std::ranges::move(explain(sampler, taken.samples), std::back_inserter(spikes));
        }
        if (taken.dropped > 0) {
            log_.merge({.culprits = {{kUntracedKind, "too many to log", taken.dropped}}});
        }
    }
    if (!spikes.empty()) {
        log_.add(std::move(spikes));
    }
}

std::vector<Spike> SpikeWatch::explain(const Watched& sampler, const std::vector<LateSample>& samples) {
    std::vector<Spike> spikes;
    spikes.reserve(samples.size());
    for (const LateSample& sample : samples) {
        spikes.push_back({sample.unix_ns, sampler.cpu, stages_[sample.stage], sample.latency_ns});
    }
    if (!tracer_) {
        return spikes;
    }
    const int irq_cpu = cpu_serving(irq_).value_or(sampler.cpu);
    const auto own_events = tracer_->read(sampler.cpu);
    const auto irq_events = irq_cpu == sampler.cpu ? own_events : tracer_->read(irq_cpu);
    std::int64_t earliest_ns = std::numeric_limits<std::int64_t>::max();
    for (std::size_t index = 0; index < samples.size(); ++index) {
        const std::int64_t end_ns = samples[index].monotonic_ns;
        const Holdup holdup{end_ns - samples[index].latency_ns, end_ns, sampler.thread, true,
                            spikes[index].stage == "irq"};
        std::vector<Cause>& causes = spikes[index].causes;
        causes = holdup.ends_in_handler   ? causes_of(irq_events, holdup)
                 : irq_cpu == sampler.cpu ? causes_of(own_events, holdup)
                                          : causes_across(irq_events, own_events, holdup);
        causes.resize(std::min(causes.size(), kMostCauses));
        earliest_ns = std::min(earliest_ns, holdup.start_ns);
    }
    tracer_->forget_before(sampler.cpu, earliest_ns);
    tracer_->forget_before(irq_cpu, earliest_ns);
    return spikes;
}

}  // namespace bc635
