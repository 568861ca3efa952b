// What the gates on figures and on rises share.
#pragma once

#include "analysis/judge/gate.hpp"

namespace bc635 {

std::int64_t alarms_due(const Series& series);
/// Whether its alarms go on to the stage `user`.
bool is_earlier_stage(const Series& series);

KnownFigure figure_in(const Result& result, const Series& series, const GateLimit& limit);

/// It is unproven, with the figure's doubt, unless the figure lies wholly on one side of what is allowed.
GateEntry hold_against(const NamedResult& run, const Series& series, const KnownFigure& figure,
                       const std::optional<Interval>& allowed);

/// Takes back a pass that rests on a result which is not complete.
void require_complete(GateEntry& entry, const NamedResult& run, const GateRules& rules);

/// Puts the worst first.
CheckedLimit rank_entries(const GateLimit& limit, std::vector<GateEntry> entries);

}  // namespace bc635
