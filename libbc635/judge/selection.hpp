#pragma once

#include <bc635/result.hpp>

#include <string>
#include <string_view>
#include <vector>

namespace bc635 {

/// The series that a `--series` value picks. It is a name, a stage or `cpuN`, or several of these joined by colons, all
/// of which must match. Throws Error, listing what there is, if none does.
std::vector<Series> select_series(const Result& result, std::string_view selector);

/// "latency:irq, latency:user", for messages.
std::string list_series(const std::vector<Series>& series);

}  // namespace bc635
