// A sample of `probe noise` is a gap, and there is no fixed number of them. So a noisier CPU can have lower
// percentiles, and the quietest has no samples.
#pragma once

#include <optional>

#include "libbc635/judge/comparison.hpp"

namespace bc635 {

/// Lets the share of time lost overrule the percentiles' verdict. Other series keep theirs.
void judge_by_time_lost(Comparison& comparison);

/// For a series that looked for gaps and found none: how long one may have been all the same.
std::optional<Interval> unnoticed_gaps(const Result& result, const Series& series);

}  // namespace bc635
