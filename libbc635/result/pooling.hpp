#pragma once

#include <bc635/result.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace bc635 {

/// The series that share a name and a stage.
struct Pool {
    Series all;                        ///< Their sum. It has a CPU only if there is one part.
    std::vector<const Series*> parts;  ///< They point into what was pooled.

    /// The part that holds the largest sample.
    const Series& worst() const;
};

/// In the order in which each name and stage first appears.
std::vector<Pool> pool_cpus(std::span<const Series> series);

/// The smallest and the largest sample: exact where the series states them, else their buckets.
std::optional<Interval> minimum_of(const Series& series);
std::optional<Interval> maximum_of(const Series& series);
/// The same of the samples and the missed alarms. Only a cycle that a loop skipped can be later than every sample.
std::optional<Interval> latest_of(const Series& series);
/// Where a bucket's samples can lie. An import's stated extremes may contradict the bucket, so they only narrow it.
Interval within_extremes(Interval bucket, std::int64_t min_ns, std::int64_t max_ns);

/// The samples, and each missed alarm at its own lateness.
Histogram with_missed(const Series& series);
/// The missed alarms whose lateness is not known, and which therefore count in no percentile.
std::uint64_t lost_alarms(const Series& series);

/// What its series count, for messages: "packets" or "alarms".
std::string_view counted_things(const Result& result);

/// "bc635" for our own measurements, also when they were read back from text. For other imports, the tool if known.
std::optional<std::string> measuring_tool(const Result& result);
/// False for an import that states no missed alarms, since other tools do not count them.
bool knows_missed(const Result& result);

/// Whether it is a loop's, most of whose wake-ups came early: its due times are then wrong.
bool has_wrong_due_times(const Result& result, const Series& series);

/// "latency:irq", or only the name if the stage is unknown. It is also how `--series` names it.
std::string series_title(const Series& series);

}  // namespace bc635
