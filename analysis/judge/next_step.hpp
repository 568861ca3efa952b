#pragma once

#include <string>

#include "analysis/judge/comparison.hpp"

namespace bc635 {

/// The `experiment` that would settle a comparison, with the flags that the two sides were measured with. For what
/// `experiment` does not measure, a `compare` of two folders.
std::string next_step(const Comparison& comparison);

}  // namespace bc635
