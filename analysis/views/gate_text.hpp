#pragma once

#include <string>

#include "analysis/judge/gate.hpp"

namespace bc635 {

/// A row for each limit with its worst series, and a last line with the outcome and the worst offender.
std::string format_gate(const Gate& gate);

}  // namespace bc635
