#include "cli/experiment/experiment.hpp"

#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "cli/common/output_folder.hpp"
#include "cli/common/shell.hpp"
#include "cli/common/terminal.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {
namespace {

Fd claim_folder(const Experiment& experiment) {
    const std::string name = quote(experiment.folder.native());
    std::error_code error;
    Fd lock = lock_output_folder(experiment.folder);
    for (const std::string& entry : list_folder(experiment.folder)) {
        const std::vector<std::string> files = list_folder(experiment.folder / entry);
        const bool is_case = std::ranges::count(experiment.cases, entry, &Case::name) > 0;
        if (std::ranges::any_of(files, [&](const std::string& file) {
                return is_case ? !file.starts_with('.')
                               : file.size() == 8 && file.ends_with(".json") && to_integer(file.substr(0, 3));
            })) {
            throw bad_input("{} holds an earlier experiment, in {}; give another --output", name, quote(entry));
        }
    }
    for (const Case& one : experiment.cases) {
        const Path folder = experiment.folder / one.name;
        if (std::filesystem::create_directory(folder, error); error || access(folder.c_str(), W_OK | X_OK) != 0) {
            throw bad_input("cannot write in {}: {}", quote(folder.native()), error ? error.message() : errno_text());
        }
    }
    return lock;
}

class Rounds {
public:
    explicit Rounds(const Experiment& experiment) : experiment_(experiment), order_(experiment.cases.size()) {
        std::iota(order_.begin(), order_.end(), 0);
    }

    std::size_t whole() const { return whole_; }

    /// False if a stop was requested before it was whole.
    bool run_next() {
        // Every second round mirrors the one before, which cancels a drift. A fixed order could keep in step with
        // something periodic.
        if (whole_ % 2 == 0) {
            std::ranges::shuffle(order_, random_);
        } else {
            std::ranges::reverse(order_);
        }
        std::vector<Result> results(order_.size());
        for (const std::size_t index : order_) {
            const Case& one = experiment_.cases[index];
            try {
                results[index] = measure(one);
            } catch (const Error& error) {
                throw in_context(fmt::format("case {}, round {}", one.name, whole_ + 1), error);
            }
            if (stop_.wait(0)) {
                return false;
            }
        }
        for (std::size_t index = 0; index < results.size(); ++index) {
            save_result(results[index],
                        experiment_.folder / experiment_.cases[index].name / fmt::format("{:03}.json", whole_ + 1));
        }
        ++whole_;
        if (!progress_.visible()) {
            announce(fmt::format("round {} of {} done", whole_, experiment_.rounds));
        }
        return true;
    }

private:
    Result measure(const Case& one) {
        progress_.show("");
        const int status = one.setup.empty() ? 0 : run_shell(one.setup, stop_);
        if (stop_.wait(0)) {
            return {};
        }
        if (status != 0) {
            throw environment_error("--setup {} ended {}", quote(one.setup), describe_exit(status));
        }
        const auto started = [&](const Result& start) {
            for (const std::string& warning : start.warnings) {
                if (warned_.insert(warning).second) {
                    warn(warning);
                }
            }
        };
        const auto progressed = [&](const Result& so_far) {
            progress_.show(fmt::format("round {} of {}: {}", whole_ + 1, experiment_.rounds, one.name));
            return !load_ended_early(so_far);
        };
        Result result = run_measurement(one.plan, stop_, {started, progressed});
        if (load_ended_early(result) && !stop_.wait(0)) {
            throw environment_error("{}; give a --load that runs until it is ended", cut_to_end_of_load(result));
        }
        result.conditions.set("experiment", id_).set("experiment_rounds", experiment_.rounds);
        if (!one.setup.empty()) {
            result.conditions.set("setup", one.setup);
        }
        return result;
    }

    const Experiment& experiment_;
    StopRequest stop_;
    ProgressLine progress_;
    std::string id_ = format_precise_time(now_ns(CLOCK_REALTIME));
    std::mt19937 random_{std::random_device{}()};
    std::vector<std::size_t> order_;
    std::set<std::string> warned_;
    std::size_t whole_ = 0;
};

}  // namespace

void run_experiment(const Experiment& experiment, const std::function<void()>& after_first_round) {
    std::signal(SIGPIPE, SIG_IGN);  // A closed pipe for the progress must not end the run.
    const Fd lock = claim_folder(experiment);
    Rounds rounds(experiment);
    try {
        while (rounds.whole() < experiment.rounds && rounds.run_next()) {
            if (rounds.whole() == 1) {
                after_first_round();
            }
        }
    } catch (const Error& error) {
        throw rounds.whole() == 0 ? error
                                  : Error(error.kind(), fmt::format("{}\nthe rounds before it are kept in {}",
                                                                    error.what(), quote(experiment.folder.native())));
    }
    if (rounds.whole() == 0) {
        throw environment_error("stopped before the first round was whole, so there is nothing to judge");
    }
}

}  // namespace bc635::cli
