#pragma once

#include <string>
#include <vector>

#include "cli/common/measuring_run.hpp"
#include "libbc635/base/file.hpp"

namespace bc635::cli {

struct Case {
    std::string name;
    std::string setup;
    RunPlan plan;
};

struct Experiment {
    std::vector<Case> cases;
    std::size_t rounds = 10;
    Path folder;
};

/// Measures the cases in turn, and keeps each whole round as FOLDER/NAME/001.json. Ctrl-C ends it early. Throws Error
/// if the folder is taken, a case cannot be measured, or no round is whole.
void run_experiment(const Experiment& experiment, const std::function<void()>& after_first_round);

}  // namespace bc635::cli
