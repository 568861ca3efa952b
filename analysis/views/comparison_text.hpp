#pragma once

#include <string>
#include <vector>

#include "analysis/judge/comparison.hpp"
#include "analysis/views/layout.hpp"

namespace bc635 {

/// For each comparison: the sides, the conditions that differ, the histograms side by side, the shifts and the verdict.
std::string format_comparisons(const std::vector<Comparison>& comparisons, const TextLayout& layout = {});

}  // namespace bc635
