#pragma once

#include <bc635/result.hpp>

#include <memory>
#include <string>
#include <vector>

#include "analysis/judge/verdict.hpp"
#include "libbc635/result/conditions.hpp"

namespace bc635 {

/// One side of a comparison.
struct Side {
    const NamedResult* run = nullptr;
    Series series;  ///< With its CPUs pooled.
};

/// It can be moved and not copied, since its judgement points into its matchup.
struct Comparison {
    Side baseline;
    Side candidate;
    std::vector<ConditionDifference> differences;
    std::unique_ptr<const Matchup> matchup;
    Judgement judgement;
    std::string next_step;  ///< For an inconclusive one, the command that would settle it.

    /// All the CPUs that were compared; null if a side has no samples.
    const Contest* all_cpus() const { return matchup->contests.empty() ? nullptr : matchup->contests.data(); }
};

struct CompareOptions {
    /// As for `select_series`. One applies to every result. Several go to the results in order, or all to the only one.
    std::vector<std::string> series;
    bool force = false;  ///< Give a verdict although the period, the stage or `simulated` differs.
};

/// Compares each later result with the first. The comparisons point into `runs`. Throws Error if nothing pairs up.
std::vector<Comparison> compare(const std::vector<NamedResult>& runs, const CompareOptions& options = {});

/// The `experiment` that would settle a comparison, with the flags that the two sides were measured with. For what
/// `experiment` does not measure, a `compare` of two folders.
std::string next_step(const Comparison& comparison);

/// What identifies a result in a verdict: its name, label, source, `simulated`, `complete` and warnings.
Value run_value(const NamedResult& run);

/// The "bc635-comparison" object.
Value to_value(const std::vector<Comparison>& comparisons);

}  // namespace bc635
