// Is this machine fit for a deadline? The phases of `bc635ctl qualify`, held against its limits.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/judge/gate.hpp"

namespace bc635 {

struct Phase {
    std::string name;
    std::string load;  ///< Its command; empty for the idle machine.
    std::optional<Result> result;
    std::string shortfall;   ///< Why it does not show the machine under its load for all its time; empty if it does.
    bool suspended = false;  ///< By Ctrl-Z or SIGSTOP, which is a shortfall whose stall is not the machine's.
};

struct Qualification {
    std::vector<Phase> phases;  ///< The first has a result.
    bool default_limit = false;
    Value findings;  ///< The list that `doctor --json` has.
    Gate gate;       ///< Each entry's `run` is the name of its phase.
    Result sum;      ///< Of the phases: for showing, and never for judging.

    GateOutcome outcome_of(const Phase& phase) const;
};

/// A phase with a shortfall cannot pass. It can fail, unless it was suspended.
Qualification judge_phases(std::vector<Phase> phases, const std::vector<GateLimit>& limits);

/// Low enough to explain every sample that breaks a limit, and near misses of a maximum.
std::int64_t spike_threshold_for(const std::vector<GateLimit>& limits);

}  // namespace bc635
