#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

/// Innermost first.
using Frames = std::vector<std::string>;

/// These stand for frames that cannot be named. An address never does: it would give away where the code lies.
inline constexpr const char* kUnnamedKernelFrames = "[kernel]";
inline constexpr const char* kUnnamedUserFrames = "[user]";

/// A symbol as its source spells it: demangled, and without the compiler's suffix for a copy.
std::string function_name(std::string_view symbol);

}  // namespace bc635
