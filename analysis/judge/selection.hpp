#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

namespace bc635 {

/// The series that any of these `--series` values picks, or all if there are none. Each is a name, a stage, `cpuN` or
/// a thread's `TN`, or several of these joined by colons, all of which must match. Throws Error, listing what there is,
/// if one picks nothing.
std::vector<Series> select_series(const Result& result, const std::vector<std::string>& selectors);

/// Throws Error unless there is one of either, or a selector for each result.
void check_selector_count(std::size_t selectors, std::size_t results);

/// "latency:irq, latency:user", for messages.
std::string list_series(const std::vector<Series>& series);

}  // namespace bc635
