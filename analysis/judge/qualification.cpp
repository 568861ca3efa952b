#include "analysis/judge/qualification.hpp"

#include <algorithm>

#include "analysis/judge/gate_entry.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {

GateOutcome Qualification::outcome_of(const Phase& phase) const {
    GateOutcome outcome = GateOutcome::kPass;
    for (const CheckedLimit& checked : gate.limits) {
        for (const GateEntry& entry : checked.entries) {
            outcome = entry.run == phase.name ? std::max(outcome, entry.outcome) : outcome;
        }
    }
    return outcome;
}

Qualification judge_phases(std::vector<Phase> phases, const std::vector<GateLimit>& limits) {
    Qualification all{.phases = std::move(phases)};
    std::vector<std::vector<GateEntry>> entries(limits.size());
    for (const Phase& phase : all.phases) {
        const NamedResult run{phase.name, phase.result.value_or(Result{})};
        if (&phase == &all.phases.front()) {
            all.sum = run.result;
        } else {
            all.sum.merge(run.result);
        }
        const Gate gate = check_limits(run, {}, {limits});
        for (std::size_t index = 0; index < limits.size(); ++index) {
            for (GateEntry entry : gate.limits[index].entries) {
                if (phase.suspended || (!phase.shortfall.empty() && entry.outcome != GateOutcome::kFail)) {
                    entry.outcome = GateOutcome::kUnproven;
                    entry.reason = phase.shortfall;
                }
                entries[index].push_back(std::move(entry));
            }
        }
    }
    std::ranges::transform(limits, entries, std::back_inserter(all.gate.limits), rank_entries);
    return all;
}

std::int64_t spike_threshold_for(const std::vector<GateLimit>& limits) {
    std::int64_t threshold_ns = 500 * kMicrosecond;
    for (const GateLimit& limit : limits) {
        if (limit.figure != GateLimit::Figure::kMissed) {
            threshold_ns = std::min(threshold_ns, limit.amount / (limit.figure == GateLimit::Figure::kMaximum ? 2 : 1));
        }
    }
    return std::max(threshold_ns, kMicrosecond);
}

}  // namespace bc635
