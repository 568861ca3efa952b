#pragma once

#include <bc635/result.hpp>

#include <string>

namespace bc635 {

/// What to do about a culprit of a run with these conditions, in a line. Empty where the evidence supports nothing.
std::string advice_for(const Culprit& culprit, const Value& conditions);

/// As in a result, and each with its `advice`.
Value advised_culprits_value(const std::vector<Culprit>& culprits, const Value& conditions);

}  // namespace bc635
