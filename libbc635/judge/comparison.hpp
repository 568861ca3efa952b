#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

#include "libbc635/judge/verdict.hpp"

namespace bc635 {

/// A result, with what the user called it.
struct NamedResult {
    std::string name;
    Result result;
};

/// One side of a comparison.
struct Side {
    const NamedResult* run = nullptr;
    Series series;  ///< With its CPUs pooled.
};

/// A condition that differs. Null is unknown.
struct Difference {
    std::string name;
    Value baseline;
    Value candidate;
};

struct Comparison {
    Side baseline;
    Side candidate;
    std::vector<Difference> differences;
    Judgement judgement;
};

struct CompareOptions {
    /// As for `select_series`. One applies to every result. Several go to the results in order, or all to the only one.
    std::vector<std::string> series;
    bool force = false;  ///< Give a verdict although the period, the stage or `simulated` differs.
};

/// Compares each later result with the first. The comparisons point into `runs`. Throws Error if nothing pairs up.
std::vector<Comparison> compare(const std::vector<NamedResult>& runs, const CompareOptions& options = {});

/// What identifies a result in a verdict: its name, label, source, `simulated` and warnings.
Value run_value(const NamedResult& run);

/// The "bc635-comparison" object.
Value to_value(const std::vector<Comparison>& comparisons);

}  // namespace bc635
