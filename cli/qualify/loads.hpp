#pragma once

#include <string>
#include <vector>

#include "cli/common/load.hpp"

namespace bc635::cli {

/// The stock loads, in the order in which they run.
std::vector<std::string> stock_load_names();

struct PhaseLoad {
    std::string name;
    std::string command;  ///< Empty for the idle machine.
    LoadConfinement confinement;
    bool is_stock = false;
    std::string obstacle;  ///< Why it cannot run here; empty if it can.
};

/// Sized for this machine, with its scratch folder in `folder`, or in /var/tmp if that is no disk. It ends by itself
/// after `longest_ns`.
PhaseLoad stock_load(const std::string& name, const Path& folder, std::int64_t longest_ns);

/// What this process's ended children have used, and theirs.
struct LoadUsage {
    std::int64_t cpu_ns = 0;
    std::int64_t written_bytes = 0;

    static LoadUsage so_far();
};

/// Why a stock load that used this much in that time cannot count; empty if it can.
std::string judge_usage(const LoadUsage& before, const LoadUsage& after, std::int64_t length_ns);

}  // namespace bc635::cli
