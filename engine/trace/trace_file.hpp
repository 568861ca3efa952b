#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "engine/trace/decoder.hpp"
#include "engine/trace/instance.hpp"

namespace bc635 {

/// The content of a trace.dat of version 6, as trace-cmd.dat(5) has it, with these pages of each CPU's buffer.
/// It holds kernel addresses. Throws Error.
std::string trace_dat(const TraceInstance& instance, const std::vector<Tracepoint>& tracepoints,
                      const std::map<int, std::deque<std::string>>& pages);

}  // namespace bc635
