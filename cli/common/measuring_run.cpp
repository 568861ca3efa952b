#include "cli/common/measuring_run.hpp"

#include <sys/mman.h>

#include <algorithm>

#include "cli/common/load.hpp"
#include "engine/measure/session.hpp"
#include "engine/sources/registry.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/result/condition_table.hpp"

namespace bc635::cli {
namespace {

void note_early_end(std::optional<BackgroundLoad>& load, Result& result) {
    if (load && load->early_end() && !load_ended_early(result)) {
        result.conditions.set("load_ended_after_ns", load->early_end()->after_ns);
        result.warnings.push_back(describe_early_end(*load->early_end()));
    }
}

/// Puts back what a session changes for the whole process.
class ProcessRestorer {
public:
    ProcessRestorer() = default;
    ProcessRestorer(const ProcessRestorer&) = delete;
    ProcessRestorer& operator=(const ProcessRestorer&) = delete;
    ~ProcessRestorer() {
        munlockall();
        pin_this_thread(own_cpus_);
    }

private:
    std::vector<int> own_cpus_ = read_cpu_sets().allowed;
};

/// A stall in progress is in the figures. Its warning is left out, so that the list of warnings only ever grows.
Result run_so_far(Result result, const Session& session, const RunPlan& plan) {
    result.merge({.complete = !plan.duration_ns, .series = session.overdue().series});
    return result;
}

void place_this_thread(const RunPlan& plan, const std::vector<int>& measured) {
    if (plan.own_cpus.empty()) {
        avoid_cpus(measured);
    } else if (!pin_this_thread(plan.own_cpus)) {
        throw environment_error("cannot run the main thread on CPU {}: {}", format_cpu_list(plan.own_cpus),
                                errno_text());
    }
}

/// Returns whether the run is to end.
bool wait_for_tick(std::int64_t wait_ns, StopRequest& stop, const Session& session, const RunObserver& observer) {
    if (!observer.glanced) {
        return stop.wait(wait_ns);
    }
    const std::int64_t tick_ns = now_ns(CLOCK_MONOTONIC) + wait_ns;
    for (; wait_ns > 0; wait_ns = tick_ns - now_ns(CLOCK_MONOTONIC)) {
        if (stop.wait(std::min(wait_ns, 10 * kMillisecond)) || !observer.glanced(session)) {
            return true;
        }
    }
    return false;
}

}  // namespace

Setting shell_command_setting(std::string name, std::string help, std::string& command) {
    const auto apply = [&command](std::string_view text) {
        constexpr std::size_t kLongestCommand = 16U << 10;
        if (trim(text).empty() || text.size() > kLongestCommand) {
            throw bad_input("give a shell command of up to 16 KiB, such as 'stress-ng --cpu 4'");
        }
        if (!command.empty()) {
            throw bad_input("give it once; join several commands as in 'first & second'");
        }
        command = text;
    };
    return {std::move(name), "COMMAND", std::move(help), apply};
}

std::vector<Setting> run_plan_settings(RunPlan& plan, std::string duration_help) {
    std::vector<Setting> settings{
        {"duration", "DURATION", std::move(duration_help),
         [&plan](std::string_view text) { plan.duration_ns = parse_duration(text, kMicrosecond, 3650 * kDay); }},
        shell_command_setting("load", "A shell command to run beside the measurement, and to end with it", plan.load)};
    append(settings, measure_settings(plan.options));
    return settings;
}

Result run_measurement(const RunPlan& plan, StopRequest& stop, const RunObserver& observer) {
    MeasureOptions options = plan.options;
    if (!options.period_ns && options.alarm != "pps") {
        options.period_ns = period_of(plan);
    }
    std::optional<BackgroundLoad> load;
    if (!plan.load.empty()) {
        load.emplace(plan.load, plan.confinement);
    }
    auto source = open_source(options);
    if (load) {
        load->start();
    }
    stop.wait(plan.settle_ns);
    Result before_run;
    stop.note_suspension(before_run);
    const ProcessRestorer restorer;
    place_this_thread(plan, options.cpus);  // Already now, since one of them may be starved.
    Session session(std::move(source), options, plan.duration_ns);
    place_this_thread(plan, session.cpus());
    Result result = session.collect();
    if (load) {
        result.conditions.set("load", plan.load);
    }
    if (observer.started) {
        observer.started(result);
    }
    const auto next_wait_ns = [&] {
        const std::int64_t left_ns = plan.duration_ns.value_or(kUnbounded / 2) - result.duration_ns.value_or(0);
        return std::min(left_ns > 0 ? left_ns + kMillisecond : 5 * kMillisecond, observer.tick_ns);
    };
    for (bool going = observer.progressed(run_so_far(result, session, plan)); going;) {
        const bool stopped = wait_for_tick(next_wait_ns(), stop, session, observer);
        result.merge(session.collect());
        stop.note_suspension(result);
        note_early_end(load, result);
        going = observer.progressed(run_so_far(result, session, plan)) && !stopped && !session.finished() &&
                !session.source().failure();
    }
    // Stopping frees a starved sampler, which cuts its stall short.
    result.merge({.warnings = session.overdue().warnings});
    session.stop();
    result.merge(session.collect());
    result.merge(session.overdue());
    if (observer.stopped) {
        observer.stopped(session);
    }
    result.complete = !plan.duration_ns || session.reached_duration();
    note_early_end(load, result);
    if (load && !load->stop()) {
        result.warnings.emplace_back("some of the load could not be ended, and may still run");
    }
    if (session.tripped() && observer.tripped) {
        observer.tripped(result, [&] { return session.trace_file(); });
    }
    if (const std::optional<std::string> failure = session.source().failure()) {
        if (!observer.failed) {
            throw environment_error("{}", *failure);
        }
        result.complete = false;
        observer.failed(environment_error("{}", *failure));
    }
    return result;
}

bool load_ended_early(const Result& result) {
    return condition::kLoadEnded(result.conditions).has_value();
}

const std::string& cut_to_end_of_load(Result& result) {
    std::string& warning = *std::ranges::find_if(
        result.warnings, [](const std::string& one) { return one.starts_with("the load ended"); });
    return warning = warning.substr(0, warning.find(';'));
}

std::int64_t period_of(const RunPlan& plan) {
    return plan.options.period_ns.value_or(
        only_period(plan.options).value_or(plan.options.alarm == "pps" ? kSecond : kMillisecond));
}

}  // namespace bc635::cli
