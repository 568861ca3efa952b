#pragma once

#include <string>
#include <vector>

#include "libbc635/result/history_span.hpp"

namespace bc635 {

/// A section with a row for each stretch of readings in one state. Empty if there are none.
std::string time_quality_text(const std::vector<TimeReading>& readings);

}  // namespace bc635
