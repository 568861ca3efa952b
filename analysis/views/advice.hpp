#pragma once

#include <bc635/result.hpp>

#include <string>

namespace bc635 {

/// What to do about a culprit of this result, in a line. Empty where the evidence supports nothing.
std::string advice_for(const Culprit& culprit, const Result& result);

/// As in a result, and each with its `advice`.
Value advised_culprits_value(const std::vector<Culprit>& culprits, const Result& result);

}  // namespace bc635
