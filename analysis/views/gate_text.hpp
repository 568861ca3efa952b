#pragma once

#include <string>

#include "analysis/judge/gate.hpp"

namespace bc635 {

/// A row for each limit with its worst series, and a last line with the outcome and the worst offender.
std::string format_gate(const Gate& gate);

/// A count or an interval, as the limit's figure is.
std::string gate_figure(const GateLimit& limit, const std::optional<Interval>& range);

}  // namespace bc635
