#include <algorithm>
#include <numeric>

#include "engine/measure/session.hpp"
#include "engine/measure/timer_stream.hpp"
#include "engine/probes/arithmetic.hpp"
#include "engine/probes/cache_stream.hpp"
#include "engine/probes/probe.hpp"
#include "engine/probes/spinning.hpp"
#include "engine/sources/registry.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/file.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

/// Data does not displace instructions from the first level.
[[gnu::noinline]] void evict_instructions() noexcept {
    asm volatile(".rept 65536\n nop\n .endr");
}

/// Twice the CPU's largest cache, since a cache that guards against streaming keeps some of its lines.
std::uint64_t default_evicted_bytes(int cpu) {
    constexpr std::int64_t kAssumedKibibytes = 32 << 10;
    const Path folder = fmt::format("/sys/devices/system/cpu/cpu{}/cache", cpu);
    std::int64_t kibibytes = 0;
    for (const std::string& name : list_folder(folder)) {
        const std::string size = read_attribute(folder / name / "size").value_or("");
        if (size.ends_with('K')) {
            kibibytes = std::max(kibibytes, to_integer(size.substr(0, size.size() - 1)).value_or(0));
        }
    }
    return std::min<std::uint64_t>(kibibytes > 0 ? kibibytes : kAssumedKibibytes, kMostEvictedBytes >> 11) << 11;
}

/// Fills the calling CPU's caches with data and code of its own.
class CacheEvictor {
public:
    explicit CacheEvictor(std::uint64_t bytes) : words_(bytes / sizeof(std::uint64_t)) {
        // Pages that are alike could be merged into one, by this kernel or by a hypervisor.
        std::iota(words_.begin(), words_.end(), 0);
    }

    // A sanitizer's checks would make it many times slower, and it only reads what never changes.
    __attribute__((no_sanitize("address", "thread", "undefined"))) void evict() const noexcept {
        constexpr std::size_t kWordsInLine = 8;
        const volatile std::uint64_t* const words = words_.data();
        const std::size_t size = words_.size();
        for (std::size_t index = 0; index < size; index += kWordsInLine) {
            [[maybe_unused]] const std::uint64_t word = words[index];
        }
        evict_instructions();
    }

    /// The CPU time that `evict` takes, by trying it.
    std::int64_t cost_ns() const noexcept {
        std::int64_t least_ns = kHour;
        for (int attempt = 0; attempt < 3; ++attempt) {
            const std::int64_t before_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
            evict();
            least_ns = std::min(least_ns, now_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
        }
        return least_ns;
    }

private:
    std::vector<std::uint64_t> words_;
};

struct EvictingCpu : SystemClocks {
    const CacheEvictor* evictor;

    void evict() const noexcept { evictor->evict(); }
};

/// Another source, for one CPU. The session's own recorder gets the alarms that were skipped.
class WarmAndColdSource final : public AlarmSource {
public:
    WarmAndColdSource(std::unique_ptr<AlarmSource> source, const CacheEvictor& evictor, std::int64_t eviction_ns)
        : source_(std::move(source)),
          evictor_(evictor),
          timing_(CacheTiming::of(source_->info().period_ns, eviction_ns)),
          warm_(source_->info().stages.size(), source_->info().period_ns),
          cold_(source_->info().stages.size(), source_->info().period_ns) {}

    const SourceInfo& info() const override { return source_->info(); }
    Value conditions() override { return source_->conditions(); }
    std::vector<std::string> warnings() override { return source_->warnings(); }
    Errand upkeep() override { return source_->upkeep(); }

    std::unique_ptr<AlarmStream> open_stream(int cpu) override {
        return std::make_unique<WarmAndColdStream<EvictingCpu>>(EvictingCpu{{}, &evictor_}, source_->open_stream(cpu),
                                                                timing_, warm_, cold_);
    }

    /// Puts the warm and the cold series in place of the session's, and returns how many alarms those had.
    std::uint64_t replace_series(Result& part) {
        const Series skipped = part.series.front();
        part.series.clear();
        for (const auto& [name, recorder] : {std::pair("warm", &warm_), std::pair("cold", &cold_)}) {
            Recorder::Collected collected = recorder->collect();
            for (std::size_t stage = 0; stage < info().stages.size(); ++stage) {
                Series& series = part.series.emplace_back(std::move(collected.stages[stage]));
                series.name = name;
                series.stage = info().stages[stage];
                series.cpu = skipped.cpu;
            }
            std::ranges::move(collected.events, std::back_inserter(part.events));
        }
        return skipped.count() + skipped.missed;
    }

private:
    std::unique_ptr<AlarmSource> source_;
    const CacheEvictor& evictor_;
    CacheTiming timing_;
    Recorder warm_;
    Recorder cold_;
};

/// Of the earliest stage, over all CPUs.
Series pooled_cache_series(const Result& result, std::string_view name) {
    Series all;
    for (const Series& series : result.series) {
        if (series.name == name && series.stage == result.series.front().stage) {
            all.merge(series);
        }
    }
    return all;
}

class CacheRun {
public:
    CacheRun(const ProbeOptions& options, const CacheOptions& cache, ProbeWatch& watch)
        : options_(options),
          watch_(watch),
          cpus_(cpus_to_take_in_turn(options)),
          bytes_(cache.evicted_bytes.value_or(default_evicted_bytes(cpus_.front()))),
          evictor_(bytes_) {}

    Result run() {
        MeasureOptions measure = options_.measure;
        if (!measure.period_ns && measure.alarm != "pps") {
            measure.period_ns = period_for_eviction(bytes_, eviction_ns_);
        }
        require_room(measure.period_ns.value_or(kSecond));
        avoid_cpus(cpus_);
        for (const int cpu : cpus_) {
            measure.cpus = {cpu};
            if (!take_turn(measure)) {
                break;
            }
        }
        return result_so_far();
    }

private:
    std::int64_t turn_ns() const { return options_.duration_ns / std::ssize(cpus_); }

    void require_room(std::int64_t period_ns) const {
        if (eviction_ns_ > period_ns / 2) {
            throw bad_input("evicting {} takes {}, too long for a period of {}; give --period {}, or a smaller --evict",
                            format_size(bytes_), format_duration(eviction_ns_), format_duration(period_ns),
                            format_duration(period_for_eviction(bytes_, eviction_ns_)));
        }
        constexpr std::int64_t kFewestAlarms = 4;
        if (turn_ns() < kFewestAlarms * period_ns) {
            throw bad_input("--duration {} is too short for a warm and a cold alarm at a period of {}; give {} or more",
                            format_duration(options_.duration_ns), format_duration(period_ns),
                            format_duration(kFewestAlarms * period_ns * std::ssize(cpus_)));
        }
    }

    /// False if the user ended the run.
    bool take_turn(const MeasureOptions& measure) {
        auto owned = std::make_unique<WarmAndColdSource>(open_source(measure), evictor_, eviction_ns_);
        WarmAndColdSource& source = *owned;
        const std::int64_t measured_before = alarms_measured();
        Session session(std::move(owned), measure);
        const std::int64_t end_ns = now_ns(CLOCK_MONOTONIC) + turn_ns();
        const auto left_ns = [&] { return end_ns - now_ns(CLOCK_MONOTONIC); };
        collect(session, source);
        if (measure.cpus.front() == cpus_.front()) {
            announce_start(source.info());
        }
        bool stopped = false;
        while (!stopped && left_ns() > 0) {
            collect(session, source);
            watch_.progress(progress_text());
            watch_.offer([this] { return result_so_far(); });
            // Seldom, since this thread's own work passes through the shared cache.
            stopped = watch_.wait(std::min(left_ns(), kSecond / 2));
        }
        session.stop();
        collect(session, source);
        // A starved sampler skips its alarms, and those are in no series.
        const std::int64_t measured = alarms_measured() - measured_before;
        result_.complete = result_.complete && 2 * measured >= turn_ns() / source.info().period_ns;
        return !stopped;
    }

    std::int64_t alarms_measured() const {
        Series both = pooled_cache_series(result_, "warm");
        both.merge(pooled_cache_series(result_, "cold"));
        return static_cast<std::int64_t>(both.count() + both.missed);
    }

    void collect(Session& session, WarmAndColdSource& source) {
        Result part = session.collect();
        skipped_ += source.replace_series(part);
        result_.source = part.source;
        result_.simulated = part.simulated;
        result_.merge(part);
    }

    void announce_start(const SourceInfo& info) const {
        watch_.begin(fmt::format("measuring {}{} every {} on CPU {} for {}, evicting {} before every other alarm",
                                 info.name, info.simulated ? " (simulated)" : "", format_duration(info.period_ns),
                                 format_cpu_list(cpus_), format_duration(options_.duration_ns), format_size(bytes_)),
                     result_.warnings);
    }

    std::string progress_text() const {
        const Series warm = pooled_cache_series(result_, "warm");
        const Series cold = pooled_cache_series(result_, "cold");
        return fmt::format("{}s: {} samples, median {} warm and {} cold", result_.duration_ns.value_or(0) / kSecond,
                           format_count(warm.count() + cold.count()),
                           format_duration(middle_of(warm.histogram).value_or(0)),
                           format_duration(middle_of(cold.histogram).value_or(0)));
    }

    Result result_so_far() const {
        Result result = result_;
        result.conditions.set("cpus", format_cpu_list(cpus_)).set("evicted_bytes", bytes_);
        const Series warm = pooled_cache_series(result_, "warm");
        const Series cold = pooled_cache_series(result_, "cold");
        const auto in_cycles = [&](std::optional<double> warm_ns, std::optional<double> cold_ns) {
            return Value::Object{{"warm", counter_.cycles(warm_ns)}, {"cold", counter_.cycles(cold_ns)}};
        };
        result.figures =
            Value::Object{{"stage", result_.series.front().stage},
                          {"cold_penalty_ns", excess_of(middle_of(cold.histogram), middle_of(warm.histogram))},
                          {"eviction_ns", eviction_ns_},
                          {"skipped_alarms", skipped_},
                          {"counter_hz", counter_.hz()},
                          {"min_cycles", in_cycles(warm.min_ns, cold.min_ns)},
                          {"median_cycles", in_cycles(middle_of(warm.histogram), middle_of(cold.histogram))},
                          {"mean_cycles", in_cycles(warm.mean_ns, cold.mean_ns)},
                          {"max_cycles", in_cycles(warm.max_ns, cold.max_ns)}};
        // Each CPU's first alarm is skipped in any case.
        if (skipped_ > cpus_.size() + (warm.count() + cold.count()) / 10) {
            result.warnings.push_back(
                fmt::format("{} alarms were skipped, for want of time to prepare the caches; give a longer --period",
                            format_count(skipped_)));
        }
        return result;
    }

    const ProbeOptions& options_;
    ProbeWatch& watch_;
    std::vector<int> cpus_;
    std::uint64_t bytes_;
    CacheEvictor evictor_;
    std::int64_t eviction_ns_ = evictor_.cost_ns();
    ProbeCounter counter_ = ProbeCounter::calibrate();
    std::uint64_t skipped_ = 0;
    Result result_{.kind = "cache", .label = options_.measure.label};
};

}  // namespace

std::int64_t period_for_eviction(std::uint64_t bytes, std::int64_t cost_ns) {
    constexpr std::int64_t kBytesPerNs = 8;
    const std::int64_t needed_ns = 2 * std::max<std::int64_t>(bytes / kBytesPerNs, cost_ns);
    for (std::int64_t decade_ns = kMillisecond;; decade_ns *= 10) {
        for (const int step : {1, 2, 5}) {
            if (step * decade_ns >= needed_ns) {
                return step * decade_ns;
            }
        }
    }
}

Result probe_cache(const ProbeOptions& options, const CacheOptions& cache, ProbeWatch& watch) {
    return CacheRun(options, cache, watch).run();
}

}  // namespace bc635
