#pragma once

#include <bc635/result.hpp>

#include <string_view>

namespace bc635 {

inline constexpr std::string_view kResultFormat = "bc635-result";
inline constexpr std::int64_t kResultVersion = 1;

/// The `tool` of an import that came from our own measurement, and so knows its missed alarms.
inline constexpr std::string_view kOwnTool = "bc635";

/// The culprit of a spike that has no causes, and the start of the warning that says why.
inline constexpr const char* kUntracedKind = "untraced";
inline constexpr const char* kUntracedName = "no trace";
inline constexpr std::string_view kNoCausesWarning = "spikes are logged without their causes: ";
/// The untraced culprit of the spikes that are only counted.
inline constexpr const char* kUnloggedName = "too many to log";

/// Of an application's loop: its source, its second series, and the figure that adds up when results are merged.
inline constexpr const char* kLoopSource = "loop";
inline constexpr const char* kRuntimeSeries = "runtime";
inline constexpr const char* kDeadlineMisses = "deadline_misses";

/// The limits on a result in any format.
inline constexpr std::size_t kLargestResultFile = 512U << 20;
inline constexpr std::size_t kMostSeries = 4096;
inline constexpr int kLargestCpuInFile = 1 << 20;
inline constexpr std::size_t kMostSpikesInFile = 10'000;  ///< And as many culprits.
/// No latency or edge lies further from zero, so that sums and differences of two cannot overflow.
inline constexpr std::int64_t kLargestValueNs = 4'000'000'000'000'000'000;

/// `[low, high]`, with null for a high edge that is unbounded; null for no interval.
Value to_value(const std::optional<Interval>& interval);
/// A series of this result, with null for the counts of alarms that its tool does not keep.
Value to_value(const Series& series, const Result& result);

}  // namespace bc635
