#include "cli/qualify/phases.hpp"

#include <unistd.h>

#include <algorithm>

#include "cli/common/output_folder.hpp"
#include "cli/common/shell.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

constexpr const char* kIdlePhase = "idle";
constexpr const char* kOwnPhase = "own";
constexpr std::int64_t kShortestPhaseNs = 100 * kMillisecond;

std::vector<PhaseLoad> loads_of(const QualifyPlan& plan, StopRequest& stop) {
    std::vector<PhaseLoad> loads{{kIdlePhase}};
    const bool missing = !plan.stock_loads.empty() && run_shell("command -v stress-ng >/dev/null", stop) != 0;
    for (const std::string& name : plan.stock_loads) {
        loads.push_back(stock_load(name, plan.folder, plan.run.duration_ns.value_or(0) + kMinute));
        if (missing && !stop.wait(0)) {
            loads.back().obstacle = "stress-ng is missing; get it with 'apt-get install stress-ng'";
        }
    }
    if (!plan.run.load.empty()) {
        loads.push_back({kOwnPhase, plan.run.load});
    }
    return loads;
}

class PhaseRunner {
public:
    PhaseRunner(const QualifyPlan& plan, StopRequest& stop)
        : plan_(plan), stop_(stop), end_ns_(now_ns(CLOCK_MONOTONIC) + plan.run.duration_ns.value_or(0)) {}

    /// It gets an equal share, with those that follow it, of the time that is left.
    void measure(const PhaseLoad& load, std::int64_t phases_left, Phase& phase) {
        const std::int64_t begin_ns = now_ns(CLOCK_MONOTONIC);
        const RunPlan run = plan_for(load, (end_ns_ - begin_ns) / phases_left - overhead_ns_);
        const std::int64_t length_ns = run.settle_ns + run.duration_ns.value_or(0);
        if (!progress_.visible()) {
            announce("measuring: " + load.name);
        }
        const auto progressed = [&](const Result& so_far) {
            progress_.show(fmt::format("measuring: {}, {}s left in all", load.name,
                                       std::max<std::int64_t>(end_ns_ - now_ns(CLOCK_MONOTONIC), 0) / kSecond));
            return !load_ended_early(so_far);
        };
        const LoadUsage before = LoadUsage::so_far();
        Result result = run_measurement(run, stop_, {.progressed = progressed});
        phase.suspended = was_suspended(result);
        if (phase.suspended) {
            phase.shortfall = "it was suspended";
        } else if (!result.complete && stop_.wait(0)) {
            phase.shortfall = "it was interrupted";
        } else if (load_ended_early(result)) {
            phase.shortfall = cut_to_end_of_load(result);
        } else if (load.is_stock) {
            phase.shortfall = judge_usage(before, LoadUsage::so_far(), length_ns);
        }
        if (!phase.shortfall.empty()) {
            result.merge({.complete = false, .warnings = {phase.shortfall}});
        }
        save_result(phase.result.emplace(std::move(result)), plan_.folder / (load.name + ".json"));
        const std::int64_t excess_ns = std::max<std::int64_t>(now_ns(CLOCK_MONOTONIC) - begin_ns - length_ns, 0);
        if (phase.suspended) {
            end_ns_ += excess_ns;  // The later phases keep their time.
        } else {
            overhead_ns_ = excess_ns;
        }
    }

private:
    RunPlan plan_for(const PhaseLoad& load, std::int64_t length_ns) const {
        RunPlan run = plan_.run;
        run.load = load.command;
        run.confinement = load.confinement;
        run.settle_ns = load.command.empty() ? 0 : std::clamp(length_ns / 20, 100 * kMillisecond, kSecond);
        run.duration_ns =
            std::max({(length_ns - run.settle_ns) / kMillisecond * kMillisecond, kShortestPhaseNs, period_of(run)});
        run.options.label += (run.options.label.empty() ? "" : ", ") + load.name;
        return run;
    }

    const QualifyPlan& plan_;
    StopRequest& stop_;
    ProgressLine progress_;
    std::int64_t end_ns_;
    std::int64_t overhead_ns_ = 0;  ///< What the last phase took to start and to end.
};

}  // namespace

Fd claim_qualify_folder(const Path& folder) {
    Fd lock = lock_output_folder(folder);
    std::vector<std::string> phases = stock_load_names();
    phases.insert(phases.end(), {kIdlePhase, kOwnPhase});
    for (const std::string& file : list_folder(folder)) {
        if (file == kQualifyPage ||
            std::ranges::any_of(phases, [&](const std::string& phase) { return file == phase + ".json"; })) {
            throw bad_input("{} holds an earlier run, in {}; give another --output", quote(folder.native()),
                            quote(file));
        }
    }
    if (access(folder.c_str(), W_OK | X_OK) != 0) {
        throw bad_input("cannot write in {}: {}", quote(folder.native()), errno_text());
    }
    return lock;
}

std::vector<Phase> measure_phases(const QualifyPlan& plan, StopRequest& stop) {
    PhaseRunner runner(plan, stop);
    const std::vector<PhaseLoad> loads = loads_of(plan, stop);
    if (const auto barred = std::ranges::find_if(loads, [](const PhaseLoad& load) { return !load.obstacle.empty(); });
        barred != loads.end()) {
        warn("it cannot pass, since " + barred->obstacle);
    }
    std::vector<Phase> phases;
    for (auto load = loads.begin(); load != loads.end(); ++load) {
        Phase& phase =
            phases.emplace_back(Phase{.name = load->name, .load = load->command, .shortfall = load->obstacle});
        if (load != loads.begin() && phase.shortfall.empty() && stop.wait(0)) {
            phase.shortfall = "it was interrupted";
        }
        try {
            if (phase.shortfall.empty()) {
                runner.measure(*load, std::ranges::count(load, loads.end(), "", &PhaseLoad::obstacle), phase);
            }
        } catch (const Error& error) {
            if (load == loads.begin()) {
                throw;
            }
            phase.shortfall = error.what();
        }
    }
    return phases;
}

}  // namespace bc635::cli
