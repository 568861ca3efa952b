#pragma once

#include <string>
#include <vector>

#include "analysis/judge/qualification.hpp"
#include "cli/common/measuring_run.hpp"
#include "cli/qualify/loads.hpp"

namespace bc635::cli {

struct QualifyPlan {
    RunPlan run{.duration_ns = kMinute};  ///< Its duration is that of all phases, and its load has a phase of its own.
    std::vector<std::string> stock_loads = stock_load_names();
    Path folder;
};

inline constexpr const char* kQualifyPage = "report.html";

/// Holds the folder for as long as the descriptor lasts. Throws Error if that would cost an earlier run its files.
Fd claim_qualify_folder(const Path& folder);

/// Measures the idle machine and then under each load, and keeps each result as FOLDER/NAME.json. A phase that cannot
/// be measured, or that a stop cuts short, says so. Throws Error only if the first cannot be measured or saved.
std::vector<Phase> measure_phases(const QualifyPlan& plan, StopRequest& stop);

}  // namespace bc635::cli
