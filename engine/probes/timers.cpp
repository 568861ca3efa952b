#include <algorithm>
#include <array>
#include <map>

#include "engine/measure/session.hpp"
#include "engine/probes/probe.hpp"
#include "engine/probes/timers_sleepers.hpp"
#include "engine/sources/host_source.hpp"
#include "engine/system/cpus.hpp"
#include "engine/trace/tracer.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// What the kernel gives every ordinary thread.
constexpr std::int64_t kUsualSlackNs = 50 * kMicrosecond;
constexpr std::int64_t kTimerCaseTurnNs = 2500 * kMillisecond;
constexpr std::int64_t kSleepersSettleNs = 20 * kMillisecond;

struct TimerCase {
    std::string name;
    std::size_t sleepers = 0;
    std::optional<std::int64_t> slack_ns;  ///< Unset for the timer service.
    TimerCaseAccounts accounts;
};

MeasureOptions urgent_task_options(const TimersProbeOptions& own, const ProbeOptions& options) {
    MeasureOptions measure = options.measure;
    measure.period_ns = measure.period_ns.value_or(kMillisecond);
    if (own.tolerance_ns >= own.sleeper_period_ns) {
        throw bad_input("--tolerance {} must be shorter than --timer-period {}", format_duration(own.tolerance_ns),
                        format_duration(own.sleeper_period_ns));
    }
    if (options.duration_ns < 8 * *measure.period_ns) {
        throw bad_input("--duration must be at least {}, two periods for each of the four cases",
                        format_duration(8 * *measure.period_ns));
    }
    if (measure.cpus.empty()) {
        measure.cpus = choose_cpus(read_cpu_sets(), false, true);
    }
    return measure;
}

/// The urgent task runs throughout. What it measures while sleepers come and go is left out.
class TimersRun {
public:
    TimersRun(const TimersProbeOptions& own, const ProbeOptions& options, ProbeWatch& watch)
        : own_(own),
          measure_(urgent_task_options(own, options)),
          duration_ns_(options.duration_ns),
          watch_(watch),
          session_(open_host_source(measure_), measure_),
          cases_{{{"baseline", 0, kUsualSlackNs},
                  {"loaded", own.sleepers, kUsualSlackNs},
                  {"slack", own.sleepers, own.tolerance_ns},
                  {"served", own.sleepers, std::nullopt}}} {}

    Result run() {
        avoid_cpus(session_.cpus());
        prepare();
        // The order reverses in each round, so that a drift in the machine favours no case.
        const std::int64_t count = cases_.size();
        const std::int64_t turns = count * std::max<std::int64_t>(duration_ns_ / count / kTimerCaseTurnNs, 1);
        bool going = true;
        for (std::int64_t turn = 0; going && turn < turns; ++turn) {
            const std::int64_t place = turn % count;
            going = take_turn(cases_[turn / count % 2 == 0 ? place : count - 1 - place], duration_ns_ / turns);
            watch_.offer([this] { return result_so_far(); });
        }
        return result_so_far();
    }

private:
    void prepare() {
        result_ = session_.collect();
        result_.kind = "timers";
        result_.series.clear();
        result_.duration_ns = 0;
        try {
            if (!own_.untraced) {
                tracer_.emplace(session_.cpus(), Traced::kTimerInterrupts);
            }
        } catch (const Error& error) {
            const std::string denial =
                fmt::format("the interrupts' spacing and duration are unknown: {}", error.what());
            if (measure_.strict) {
                require_all_granted({denial});
            }
            result_.warnings.push_back(denial);
        }
        result_.conditions.update(Value::Object{{"timers", own_.sleepers},
                                                {"timer_period_ns", own_.sleeper_period_ns},
                                                {"tolerance_ns", own_.tolerance_ns},
                                                {"tracing", tracer_.has_value()}});
        watch_.begin(
            fmt::format("timing an urgent task on CPU {}, alone and beside {} sleepers, for {}",
                        format_cpu_list(session_.cpus()), format_count(own_.sleepers), format_duration(duration_ns_)),
            result_.warnings);
    }

    /// False if the run is to end.
    bool take_turn(TimerCase& one, std::int64_t length_ns) {
        watch_.progress(fmt::format("{}: starting", one.name));
        Sleepers sleepers(own_, session_.cpus(), one.slack_ns);
        for (std::size_t index = 0; index < one.sleepers; ++index) {
            if (index % 32 == 0 && watch_.wait(0)) {
                return false;
            }
            sleepers.add(index);
        }
        if (watch_.wait(kSleepersSettleNs)) {
            return false;
        }
        const bool going = measure(one, sleepers, length_ns);
        const SleeperAccounts slept = sleepers.finish();
        one.accounts.sleepers.lateness.merge(slept.lateness);
        one.accounts.sleepers.overruns += slept.overruns;
        return going;
    }

    bool measure(TimerCase& one, Sleepers& sleepers, std::int64_t length_ns) {
        skip_trace();
        result_.merge({.events = session_.collect().events});
        const InterruptTable before = read_interrupts();
        const std::int64_t start_ns = traced_until_ns_ = now_ns(CLOCK_MONOTONIC);
        sleepers.begin();
        bool going = true;
        for (std::int64_t left_ns = length_ns; going && left_ns > 0;) {
            const std::int64_t done_ns = result_.duration_ns.value_or(0) + length_ns - left_ns;
            watch_.progress(fmt::format("{}: {}% of the run", one.name, done_ns / (duration_ns_ / 100)));
            going = !watch_.wait(std::min(left_ns, 100 * kMillisecond));
            read_trace(one.accounts);
            left_ns = start_ns + length_ns - now_ns(CLOCK_MONOTONIC);
        }
        const auto interrupts = timer_interrupts_between(before, read_interrupts(), session_.cpus());
        one.accounts.elapsed_ns += now_ns(CLOCK_MONOTONIC) - start_ns;
        if (interrupts) {
            one.accounts.interrupts = one.accounts.interrupts.value_or(0) + *interrupts;
        } else {
            warn("/proc/interrupts has no line for the CPU's own timer, so the interrupts' rate is unknown");
        }
        Result part = session_.collect();
        part.merge(session_.overdue());
        for (Series& series : part.series) {
            series.name = one.name;
        }
        result_.merge(part);
        return going;
    }

    void skip_trace() {
        last_entry_ns_.clear();
        for (const int cpu : tracer_ ? session_.cpus() : std::vector<int>{}) {
            const std::int64_t now = now_ns(CLOCK_MONOTONIC);
            tracer_->read(cpu);
            tracer_->forget_before(cpu, now);
        }
    }

    void read_trace(TimerCaseAccounts& accounts) {
        const std::int64_t now = now_ns(CLOCK_MONOTONIC);
        for (const int cpu : tracer_ ? session_.cpus() : std::vector<int>{}) {
            const std::span<const TraceEvent> events = tracer_->read(cpu);
            if (fully_traced(events, traced_until_ns_, now)) {
                accounts.add_traced(timer_interrupts(events, traced_until_ns_, now), last_entry_ns_[cpu]);
            } else {
                last_entry_ns_.erase(cpu);
                warn("some of the trace was lost, so the interrupts' spacing and duration cover only the rest");
            }
            tracer_->forget_before(cpu, now);
        }
        traced_until_ns_ = now;
    }

    Result result_so_far() const {
        Result result = result_;
        for (const TimerCase& one : cases_) {
            report(one, result);
        }
        return result;
    }

    static void report(const TimerCase& one, Result& result) {
        const Value figures = one.accounts.figures();
        for (const auto& [key, figure] : figures.members()) {
            result.figures.set(key, Value(result.figures[key]).set(one.name, figure));
        }
        if (one.accounts.elapsed_ns == 0) {
            result.warnings.push_back(fmt::format("{}: the run was ended before this case", one.name));
        }
        if (one.accounts.sleepers.overruns > 0) {
            result.warnings.push_back(
                fmt::format("{}: the sleepers fell behind and passed over {} periods, so the load was less than asked",
                            one.name, format_count(one.accounts.sleepers.overruns)));
        }
    }

    void warn(const std::string& warning) { result_.merge({.warnings = {warning}}); }

    TimersProbeOptions own_;
    MeasureOptions measure_;
    std::int64_t duration_ns_;
    ProbeWatch& watch_;
    Session session_;
    std::array<TimerCase, 4> cases_;
    std::optional<Tracer> tracer_;
    std::int64_t traced_until_ns_ = 0;
    std::map<int, std::optional<std::int64_t>> last_entry_ns_;
    Result result_;
};

}  // namespace

Result probe_timers(const ProbeOptions& options, const TimersProbeOptions& own, ProbeWatch& watch) {
    Sleepers::reserve_descriptors(own.sleepers);
    return TimersRun(own, options, watch).run();
}

}  // namespace bc635
