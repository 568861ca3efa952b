#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <csignal>
#include <functional>

#include "engine/probes/arithmetic.hpp"
#include "engine/probes/probe.hpp"
#include "engine/probes/switch_ring.hpp"
#include "engine/system/clock_steps.hpp"
#include "engine/system/cpus.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

/// The threads or the processes of a ring, all on one CPU. None outlives this, or the program.
class SwitchTasks {
public:
    /// The first is a thread of this process in either case. Throws Error.
    SwitchTasks(SwitchRing& ring, int tasks, bool processes, int cpu, int priority) : ring_(ring) {
        try {
            for (int task = 0; task < tasks; ++task) {
                if (processes && task > 0) {
                    fork_task(task, cpu, threads_.front()->priority());
                } else {
                    threads_.push_back(std::make_unique<RealtimeThread>(
                        "bc635/switch", cpu, priority,
                        [&ring, task](const std::atomic<bool>& /*stopping*/) { ring.take_part(task); }));
                }
            }
        } catch (...) {
            end();
            throw;
        }
    }

    SwitchTasks(const SwitchTasks&) = delete;
    SwitchTasks& operator=(const SwitchTasks&) = delete;
    ~SwitchTasks() { end(); }

    std::vector<const RealtimeThread*> threads() const {
        return mapped<const RealtimeThread*>(threads_, [](const auto& thread) { return thread.get(); });
    }

    void start() noexcept { std::ranges::for_each(threads_, &RealtimeThread::start); }

    /// Throws Error if a process has ended, since the others would wait for it for ever.
    void require_all_alive() {
        const auto ended =
            std::ranges::find_if(processes_, [](pid_t id) { return waitpid(id, nullptr, WNOHANG) != 0; });
        if (ended != processes_.end()) {
            const pid_t id = *ended;
            processes_.erase(ended);
            throw environment_error(
                "process {} of the probe has ended; if memory ran out, give a smaller --working-set", id);
        }
    }

private:
    void fork_task(int task, int cpu, int priority) {
        const pid_t parent = getpid();
        const pid_t child = fork();
        if (child < 0) {
            throw environment_error("cannot start process {}: {}; give fewer --tasks", task + 1, errno_text());
        }
        if (child > 0) {
            processes_.push_back(child);
            return;
        }
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        prctl(PR_SET_NAME, "bc635/switch");
        if (getppid() == parent && pin_this_thread(std::span(&cpu, 1)) && request_priority(priority) == priority) {
            mlockall(MCL_CURRENT | MCL_ONFAULT);
            ring_.take_part(task);
        }
        _exit(0);
    }

    void end() noexcept {
        // Before they are dismissed: one that ended by itself might be reaped unseen, and its ID given to another.
        for (const pid_t id : processes_) {
            kill(id, SIGKILL);
        }
        ring_.dismiss();
        std::ranges::for_each(threads_, &RealtimeThread::request_stop);
        threads_.clear();
        for (const pid_t id : processes_) {
            release_starved_task(id);
            waitpid(id, nullptr, 0);
        }
    }

    SwitchRing& ring_;
    std::vector<std::unique_ptr<RealtimeThread>> threads_;
    std::vector<pid_t> processes_;
};

/// One method's findings, over all CPUs.
struct SwitchCase {
    SwitchMethod method;
    Series series;
    SwitchCounts counts;

    std::optional<double> bare_ns() const { return ratio_of(counts.bare_ns, counts.bare_calls); }
};

class SwitchRun {
public:
    SwitchRun(const ProbeOptions& options, const SwitchOptions& ring, ProbeWatch& watch)
        : options_(options), ring_options_(ring), watch_(watch), cpus_(cpus_to_take_in_turn(options)) {}

    Result run() {
        avoid_cpus(cpus_);
        for (std::size_t index = 0; index < cpus_.size() && !stopped_; ++index) {
            take_turn(index);
        }
        return result_so_far();
    }

private:
    void take_turn(std::size_t index) {
        const int priority = options_.measure.priority;
        SwitchRing ring(ring_options_.tasks, ring_options_.working_set_bytes, ring_options_.processes, counter_);
        SwitchTasks tasks(ring, ring_options_.tasks, ring_options_.processes, cpus_[index], priority);
        const RealtimeGrants grants =
            grant_realtime(tasks.threads(), priority, options_.measure.idle_limit_ns, {ring.memory()});
        if (index == 0) {
            begin(grants);
        }
        const std::size_t first_series = result_.series.size();
        for (const SwitchCase& one : cases_) {
            result_.series.push_back({.name = one.series.name, .stage = "switch", .cpu = cpus_[index]});
        }
        tasks.start();
        const std::int64_t end_ns = options_.duration_ns / std::ssize(cpus_) * static_cast<std::int64_t>(index + 1);
        // The methods take turns, so that a change in the machine's speed touches all alike.
        for (std::size_t round = 0; !stopped_ && (round < cases_.size() || elapsed_ns() < end_ns); ++round) {
            const std::size_t which = round % cases_.size();
            play_round(ring, tasks, cases_[which], result_.series[first_series + which]);
            result_.duration_ns = elapsed_ns();
            watch_.progress(progress_text());
            watch_.offer([this] { return result_so_far(); });
        }
    }

    void begin(const RealtimeGrants& grants) {
        const char* const kind = ring_options_.processes ? "processes" : "threads";
        result_ = begin_probe_result("switch", options_, cpus_, grants);
        result_.conditions.set("tasks", ring_options_.tasks)
            .set("task_kind", kind)
            .set("working_set_bytes", ring_options_.working_set_bytes);
        watch_.begin(fmt::format("switching between {} {} on CPU {} for {}", ring_options_.tasks, kind,
                                 format_cpu_list(cpus_), format_duration(options_.duration_ns)),
                     result_.warnings);
        started_ns_ = now_ns(CLOCK_MONOTONIC);
    }

    void play_round(SwitchRing& ring, SwitchTasks& tasks, SwitchCase& one, Series& series) {
        const std::int64_t length_ns = pace_.longest_spin_ns / 2;
        const std::int64_t began_ns = elapsed_ns();
        ring.begin_round(one.method, length_ns);
        for (std::int64_t wait_ns = length_ns * 5 / 4; !ring.round_is_over(); wait_ns = length_ns / 4) {
            tasks.require_all_alive();
            // Even the largest working sets go round sooner, unless the tasks are starved.
            const bool starved = elapsed_ns() > std::max(options_.duration_ns, began_ns + 2 * kSecond);
            if (stopped_ = watch_.wait(wait_ns) || (starved && !ring.round_is_over()); stopped_) {
                result_.complete = false;
                return;
            }
        }
        const Series part = ring.collect(one.counts);
        series.merge(part);
        one.series.merge(part);
        // A round that took very long was not running for most of that time.
        stopped_ = watch_.wait(pace_.rest_after(std::min(elapsed_ns() - began_ns, kSecond)));
    }

    std::int64_t elapsed_ns() const { return now_ns(CLOCK_MONOTONIC) - started_ns_; }

    std::string progress_text() const {
        std::string text = fmt::format("{}s: mean", elapsed_ns() / kSecond);
        for (const SwitchCase& one : cases_) {
            text +=
                fmt::format(" {} {}", one.series.name, format_duration(std::llround(one.series.mean_ns.value_or(0))));
        }
        return text;
    }

    Result result_so_far() {
        result_.merge({.events = clock_steps_.update()});
        Result result = result_;
        using Case = const SwitchCase&;
        const auto add = [&](std::string_view key, const std::function<Value(Case)>& figure) {
            Value by_method;
            for (const SwitchCase& one : cases_) {
                by_method.set(one.series.name, figure(one));
            }
            result.figures.set(key, by_method);
        };
        result.figures.set("counter_hz", counter_.hz());
        add("switch_ns", [](Case one) { return one.series.mean_ns; });
        add("switch_cycles", [&](Case one) { return counter_.cycles(one.series.mean_ns); });
        add("bare_calls_ns", [](Case one) { return one.bare_ns(); });
        add("beyond_calls_ns", [](Case one) { return excess_of(one.series.mean_ns, one.bare_ns()); });
        add("alternated_percent", [](Case one) { return ratio_of(100.0 * one.series.count(), one.counts.handovers); });
        add("kernel_switches_per_handover",
            [](Case one) { return ratio_of(one.counts.kernel_switches, one.counts.all_handovers); });
        for (const SwitchCase& one : cases_) {
            std::ranges::move(doubts_about_switches(one.series, one.counts), std::back_inserter(result.warnings));
        }
        return result;
    }

    const ProbeOptions& options_;
    const SwitchOptions& ring_options_;
    ProbeWatch& watch_;
    std::vector<int> cpus_;
    ProbeCounter counter_ = ProbeCounter::calibrate();
    SpinPace pace_ = SpinPace::within(RealtimeBudget::read());
    std::array<SwitchCase, 3> cases_{{{SwitchMethod::kYield, {.name = "yield"}},
                                      {SwitchMethod::kFutex, {.name = "futex"}},
                                      {SwitchMethod::kPipe, {.name = "pipe"}}}};
    Result result_;
    ClockSteps clock_steps_;
    std::int64_t started_ns_ = 0;
    bool stopped_ = false;
};

}  // namespace

Result probe_switch(const ProbeOptions& options, const SwitchOptions& ring, ProbeWatch& watch) {
    constexpr std::uint64_t kMostBytes = 1U << 30;
    if (ring.tasks * ring.working_set_bytes > kMostBytes) {
        throw bad_input("{} working sets of {} are more than {} in all; give fewer --tasks or a smaller --working-set",
                        ring.tasks, format_size(ring.working_set_bytes), format_size(kMostBytes));
    }
    return SwitchRun(options, ring, watch).run();
}

}  // namespace bc635
