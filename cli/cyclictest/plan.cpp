#include "cli/cyclictest/plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "cli/common/stop_at.hpp"
#include "cli/common/terminal.hpp"
#include "engine/system/cpus.hpp"
#include "engine/system/machine_counters.hpp"
#include "engine/system/realtime.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/output_file.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

/// Streams can be shared, since nothing in them is replaced.
void require_separate_files(const CyclictestFlags& flags) {
    std::map<Path, std::string_view> writers;
    for (const auto& [flag, path] : {std::pair("--output", flags.output), std::pair("--json", flags.json_file),
                                     std::pair("--histfile", flags.rows > 0 ? flags.histogram_file : Path())}) {
        std::error_code error;
        if (path.empty() || path == "-" || leads_to(path, STDOUT_FILENO) || std::filesystem::is_other(path, error)) {
            continue;
        }
        const Path file = std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
        if (const auto [first, is_new] = writers.emplace(file, flag); !is_new && !error) {
            throw bad_input("{} and {} both name {}; give each a file of its own", first->second, flag,
                            quote(path.native()));
        }
    }
}

void check_cyclictest_flags(const CyclictestFlags& flags) {
    require_separate_files(flags);
    if (flags.aligned_ns && flags.second_aligned_ns) {
        throw bad_input("-A and --secaligned each set the start; give one of them");
    }
    if (flags.unpinned && flags.spike_ns) {
        throw bad_input("--spike-causes must know each thread's CPU; leave out --unpinned");
    }
    if (flags.smp && (!flags.cpus.empty() || flags.threads > 0)) {
        warn("-S puts one thread on each allowed CPU, so -a and -t are ignored");
    }
    if (flags.rows > 0 && flags.distance_ns > 0) {
        warn("with a histogram all threads have one interval, so -d is ignored");
    }
    if (flags.rows == 0 && !flags.histogram_file.empty()) {
        warn("--histfile is not written without -h or -H");
    }
}

/// The first thread's.
SamplerPlan choose_scheduling(const CyclictestFlags& flags, int threads) {
    const bool is_realtime = is_realtime_policy(flags.policy);
    if (!is_realtime && !flags.priority && !flags.spreads_priorities) {
        return {.policy = flags.policy};
    }
    if (!is_realtime && flags.policy != SCHED_OTHER) {
        warn(fmt::format("the policy {} has no priorities, so it is fifo instead", name_of_policy(flags.policy)));
    }
    int priority = flags.priority.value_or(0);
    if (priority == 0) {
        priority = std::min(threads + 1, 99);
        warn(fmt::format("no real-time priority was given, so it is {}", priority));
    }
    return {.policy = is_realtime ? flags.policy : SCHED_FIFO, .priority = priority};
}

void plan_cyclictest_threads(const CyclictestFlags& flags, MeasureOptions& options) {
    constexpr std::int64_t kUsualDistanceNs = 500 * kMicrosecond;
    options.cpus = flags.smp || flags.cpus.empty() ? read_cpu_sets().allowed : flags.cpus;
    const int cpus = static_cast<int>(options.cpus.size());
    const int threads = flags.smp || flags.threads == 0 ? cpus : flags.threads.value_or(1);
    const std::int64_t distance_ns = flags.rows > 0 ? 0 : flags.distance_ns.value_or(kUsualDistanceNs);
    const SamplerPlan first = choose_scheduling(flags, threads);
    for (int number = 0; number < threads; ++number) {
        options.threads.samplers.push_back(
            {.cpu = flags.unpinned ? std::nullopt : std::optional(options.cpus[number % cpus]),
             .period_ns = flags.interval_ns + number * distance_ns,
             .policy = first.policy,
             .priority = std::max(first.priority - (flags.spreads_priorities ? number : 0), 0),
             .offset_ns = flags.second_aligned_ns.value_or(number * flags.aligned_ns.value_or(0)),
             .keeps_timer_slack = true});
    }
    options.cpus.resize(flags.unpinned ? cpus : std::min(cpus, threads));
    options.priority = first.priority;
    options.period_ns = flags.interval_ns;
}

}  // namespace

RunPlan plan_cyclictest(const CyclictestFlags& flags) {
    constexpr std::int64_t kMostCells = 32 << 20;
    check_cyclictest_flags(flags);
    RunPlan plan{.own_cpus = flags.main_cpus};
    plan.duration_ns = flags.duration_ns > 0 ? std::optional(flags.duration_ns) : std::nullopt;
    MeasureOptions& options = plan.options;
    options.source = "host";
    options.idle_limit_ns = flags.leaves_idle_states ? std::nullopt : std::optional<std::int64_t>(0);
    options.threads = {.start = flags.second_aligned_ns ? ThreadPlan::Start::kOnTheSecond
                                : flags.aligned_ns      ? ThreadPlan::Start::kTogether
                                                        : ThreadPlan::Start::kEachItsOwn,
                       .clock = flags.wall_clock ? CLOCK_REALTIME : CLOCK_MONOTONIC,
                       .locks_memory = flags.locks_memory};
    plan_cyclictest_threads(flags, options);
    if (flags.rows * std::ssize(options.threads.samplers) > kMostCells) {
        throw bad_input("the histogram would have more than {} cells; give -h fewer rows", kMostCells);
    }
    if (flags.counts_smis && !MachineCounters(options.cpus).smi_count()) {
        throw environment_error(
            "--smi: SMIs can be counted only on an Intel CPU, outside a virtual machine, and as root");
    }
    // Tracing adds to the latency, so -b alone traces nothing.
    options.spike_ns = flags.spike_ns;
    if (flags.spike_ns && flags.break_above > 0) {
        options.stop_at_ns = static_cast<std::int64_t>(flags.break_above + 1) * flags.unit_ns() - 1;
        prepare_stop_at(options);
    }
    return plan;
}

}  // namespace bc635::cli
