#pragma once

#include <string>
#include <vector>

#include "analysis/judge/comparison.hpp"
#include "analysis/judge/limit.hpp"

namespace bc635 {

/// In rising order of gravity.
enum class GateOutcome { kPass, kUnproven, kFail };

std::string_view name_of(GateOutcome outcome);

struct GateRules {
    std::vector<GateLimit> limits;
    bool allow_partial = false;  ///< Otherwise a result that is not complete can fail, and cannot pass.
};

/// One series against one limit.
struct GateEntry {
    std::string run;  ///< What the user called its result.
    std::string name;
    std::string stage;
    std::optional<int> cpu;
    std::optional<std::size_t> column;  ///< From 1, where a file has several that name no CPU.
    std::optional<int> thread;          ///< In its place, where the series has a number of its own.
    std::optional<std::int64_t> max_ns;
    std::optional<std::int64_t> max_at_unix_ns;

    std::optional<Interval> value;
    std::optional<Interval> baseline;  ///< Only in a comparison.
    std::optional<Interval> allowed;   ///< It has a width if the baseline has one.
    GateOutcome outcome = GateOutcome::kUnproven;
    std::string reason;            ///< Why it is unproven.
    std::optional<Interval> rise;  ///< Over rounds: the 95% interval of how far the value lies above the baseline.
};

struct CheckedLimit {
    GateLimit limit;
    std::vector<GateEntry> entries;  ///< At least one, the worst first.

    const GateEntry& worst() const { return entries.front(); }
};

struct Gate {
    std::vector<CheckedLimit> limits;  ///< At least one, in the order given.
    bool of_single_runs = false;       ///< It holds one run against another, so a rise may be chance.

    /// The limit with the gravest outcome, and among those the one that is exceeded by the largest factor.
    const CheckedLimit& worst() const;
    GateOutcome outcome() const { return worst().worst().outcome; }
};

/// Holds each series against each limit, with its CPUs apart, so that many good CPUs cannot hide a bad one. The
/// selectors are as for `select_series`; without any, all series count. Throws Error if one of them picks nothing.
/// Every round must hold.
Gate check_limits(const NamedResult& run, const std::vector<std::string>& selectors, const GateRules& rules);

/// Holds each candidate's rise above its baseline, CPU by CPU, against each limit. Over rounds, it fails on a proven
/// rise and passes on a proven bound.
Gate check_regressions(const std::vector<Comparison>& comparisons, const GateRules& rules);

/// An object with `verdict`, `worst` and `limits`.
Value to_value(const Gate& gate);

}  // namespace bc635
