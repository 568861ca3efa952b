#include <algorithm>
#include <cmath>
#include <memory>

#include "engine/probes/arithmetic.hpp"
#include "engine/probes/noise_account.hpp"
#include "engine/probes/probe.hpp"
#include "engine/system/clock_steps.hpp"
#include "engine/system/cpus.hpp"
#include "engine/system/machine_counters.hpp"
#include "engine/trace/analysis.hpp"
#include "engine/trace/tracer.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// The coarse clock moves once in each tick.
std::int64_t kernel_tick_period_ns() {
    timespec resolution{};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return std::max<std::int64_t>(resolution.tv_nsec, kMicrosecond);
}

/// With a slow clock, the loop's own unevenness would count as gaps.
std::int64_t usable_threshold_ns(std::int64_t wanted_ns, std::int64_t pass_ns) {
    while (wanted_ns < 4 * pass_ns) {
        wanted_ns *= 2;
    }
    return wanted_ns;
}

class NoiseRun {
public:
    NoiseRun(const ProbeOptions& options, const NoiseOptions& noise)
        : options_(options),
          noise_(noise),
          cpus_(options.measure.cpus.empty() ? choose_cpus(read_cpu_sets(), false, false) : options.measure.cpus),
          threshold_ns_(usable_threshold_ns(noise.threshold_ns, pass_ns_)) {}

    Result run(ProbeWatch& watch) {
        make_threads();
        start_tracing();
        RealtimeGrants grants = grant();
        start_ = begin_probe_result("noise", options_, cpus_, grants);
        describe_conditions(start_);
        avoid_cpus(cpus_);
        watch.begin(fmt::format("looking for gaps of {} or more on CPU {} for {}", format_duration(threshold_ns_),
                                format_cpu_list(cpus_), format_duration(options_.duration_ns)),
                    start_.warnings);
        first_interrupts_ = read_interrupts();
        return result_after(spin(watch));
    }

private:
    Result result_after(std::int64_t elapsed_ns) {
        start_.merge({.events = clock_steps_.update()});
        Result result = start_;
        result.duration_ns = elapsed_ns;
        result.conditions.update(machine_counters_.totals());
        result.figures = noise_figures(accounts_, noise_.project_hz);
        result.figures.set("sources", tracer_ ? sources_.ranked(result.figures["observed_ns"].as_integer())
                                              : counted_noise_sources(first_interrupts_, read_interrupts(), cpus_));
        for (const NoiseAccount& account : accounts_) {
            result.series.push_back(account.series());
        }
        warn_of_missing_figures(result);
        return result;
    }

    void make_threads() {
        const SpinPace pace = SpinPace::within(RealtimeBudget::read());
        for (const int cpu : cpus_) {
            NoiseLoop& loop =
                *loops_.emplace_back(std::make_unique<NoiseLoop>(counter_, pace, pass_ns_, threshold_ns_));
            threads_.push_back(std::make_unique<RealtimeThread>(
                fmt::format("bc635/noise{}", cpu), cpu, options_.measure.priority,
                [this, &loop](const std::atomic<bool>& stopping) { loop.run(options_.duration_ns, stopping); }));
            accounts_.emplace_back(cpu, tick_period_ns_);
        }
    }

    void start_tracing() {
        if (noise_.no_trace) {
            return;
        }
        try {
            tracer_.emplace(cpus_, Traced::kCauses);
        } catch (const Error& error) {
            why_untraced_ = error.what();
        }
    }

    RealtimeGrants grant() const {
        std::vector<const RealtimeThread*> threads;
        std::vector<std::span<const std::byte>> memory;
        for (std::size_t index = 0; index < cpus_.size(); ++index) {
            threads.push_back(threads_[index].get());
            std::ranges::copy(loops_[index]->memory(), std::back_inserter(memory));
        }
        RealtimeGrants grants =
            grant_realtime(threads, options_.measure.priority, options_.measure.idle_limit_ns, memory);
        if (why_untraced_) {
            grants.denials.push_back("the sources are only counts of interrupts: " + *why_untraced_);
        }
        return grants;
    }

    void describe_conditions(Result& result) const {
        result.conditions.set("threshold_ns", threshold_ns_)
            .set("tick_hz", std::llround(static_cast<double>(kSecond) / tick_period_ns_))
            .set("tracing", tracer_.has_value());
        if (threshold_ns_ != noise_.threshold_ns) {
            result.warnings.push_back(fmt::format("reading the clock takes {}, so the threshold was raised to {}",
                                                  format_duration(pass_ns_), format_duration(threshold_ns_)));
        }
    }

    /// Returns how long it went on.
    std::int64_t spin(ProbeWatch& watch) {
        const std::int64_t started_ns = now_ns(CLOCK_MONOTONIC);
        const auto elapsed_ns = [&] { return now_ns(CLOCK_MONOTONIC) - started_ns; };
        constexpr std::int64_t kLongestOvertimeNs = 500 * kMillisecond;  // A loop that takes more is starved.
        const auto finished = [](const auto& thread) { return thread->finished(); };
        std::ranges::for_each(threads_, &RealtimeThread::start);
        while (!watch.wait(std::clamp(options_.duration_ns - elapsed_ns(), 5 * kMillisecond, 100 * kMillisecond)) &&
               !std::ranges::all_of(threads_, finished) && elapsed_ns() < options_.duration_ns + kLongestOvertimeNs) {
            collect();
            watch.progress(progress_text(elapsed_ns()));
            watch.offer([&] { return result_after(elapsed_ns()); });
        }
        start_.complete = std::ranges::all_of(threads_, finished);
        std::ranges::for_each(threads_, &RealtimeThread::request_stop);
        std::ranges::for_each(threads_, &RealtimeThread::stop);
        const std::int64_t duration_ns = std::min(elapsed_ns(), options_.duration_ns);
        collect();
        return duration_ns;
    }

    void collect() {
        const std::int64_t to_unix_ns = now_ns(CLOCK_REALTIME) - now_ns(CLOCK_MONOTONIC);
        for (std::size_t index = 0; index < cpus_.size(); ++index) {
            const std::vector<NoiseSpin> spins = loops_[index]->collect();
            for (const NoiseSpin& one : spins) {
                accounts_[index].add(one, to_unix_ns);
            }
            if (tracer_) {
                explain(spins, cpus_[index], threads_[index]->id());
            }
        }
    }

    void explain(const std::vector<NoiseSpin>& spins, int cpu, int thread) {
        const std::span<const TraceEvent> events = tracer_->read(cpu);
        for (const NoiseSpin& one : spins) {
            for (const NoiseGap& gap : one.gaps) {
                sources_.add(causes_of(events, {gap.start_ns, gap.end_ns, thread}));
            }
        }
        if (!spins.empty()) {
            tracer_->forget_before(cpu, spins.back().end_ns);
        }
    }

    std::string progress_text(std::int64_t elapsed_ns) const {
        double observed_ns = 0;
        double lost_ns = 0;
        std::uint64_t gaps = 0;
        std::int64_t max_ns = 0;
        for (const NoiseAccount& account : accounts_) {
            observed_ns += account.observed_ns();
            lost_ns += account.lost_ns();
            gaps += account.series().count();
            max_ns = std::max(max_ns, account.series().max_ns.value_or(0));
        }
        return fmt::format("{}s: {:.3f}% lost in {} gaps, max {}", elapsed_ns / kSecond,
                           ratio_of(100 * lost_ns, observed_ns).value_or(0), format_count(gaps),
                           format_duration(max_ns));
    }

    void warn_of_missing_figures(Result& result) const {
        std::vector<int> tickless;
        for (const NoiseAccount& account : accounts_) {
            if (noise_.project_hz && !account.tick_cost_ns()) {
                tickless.push_back(*account.series().cpu);
            }
        }
        if (!tickless.empty()) {
            result.warnings.push_back(
                fmt::format("no steady tick showed on CPU {}, so there is no projection: the CPU is nohz_full, or the "
                            "run was too short, or a tick takes less than --threshold",
                            format_cpu_list(tickless)));
        }
    }

    const ProbeOptions& options_;
    const NoiseOptions& noise_;
    std::vector<int> cpus_;
    MachineCounters machine_counters_{cpus_};
    ProbeCounter counter_ = ProbeCounter::calibrate();
    std::int64_t pass_ns_ = quickest_pass_ns(counter_);
    std::int64_t threshold_ns_;
    std::int64_t tick_period_ns_ = kernel_tick_period_ns();
    std::vector<NoiseAccount> accounts_;
    NoiseSources sources_;
    Result start_;  ///< With the events since.
    ClockSteps clock_steps_;
    InterruptTable first_interrupts_;
    std::optional<Tracer> tracer_;
    std::optional<std::string> why_untraced_;
    std::vector<std::unique_ptr<NoiseLoop>> loops_;
    std::vector<std::unique_ptr<RealtimeThread>> threads_;  ///< After the loops, so that they end first.
};

}  // namespace

Result probe_noise(const ProbeOptions& options, const NoiseOptions& noise, ProbeWatch& watch) {
    return NoiseRun(options, noise).run(watch);
}

}  // namespace bc635
