#pragma once

#include <bc635/result.hpp>

#include <string>
#include <vector>

namespace bc635 {

/// "slot 2: latency from source uio, 2026-01-31T09:00:00Z, for 3s", without a newline.
std::string describe_run(const Result& result);

/// A line that says so if the result is simulated; else nothing.
std::string simulated_notice(const Result& result);

/// A line that says so if less was measured than was asked for; else nothing.
std::string incomplete_notice(const Result& result);

/// What a reader must know before trusting a series' figures: missed, lost and early alarms, and overflows.
std::vector<std::string> series_warnings(const Series& series, const Result& result);
/// Its own warnings, and how its stages differ in the alarms that they saw.
std::vector<std::string> run_warnings(const Result& result);

/// The lines above a result's figures: the run, its conditions, its warnings and its events.
std::string format_header(const Result& result, std::size_t width);

}  // namespace bc635
