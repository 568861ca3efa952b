#pragma once

#include <string>
#include <vector>

#include "analysis/views/layout.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {

/// The figures of each pool, side by side. A few CPUs get a column each, and many get a table of their own.
std::string format_summary(const std::vector<Pool>& pools, bool missed_is_known, const TextLayout& layout);

}  // namespace bc635
