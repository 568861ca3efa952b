#pragma once

#include <bc635/export.h>
#include <bc635/histogram.hpp>
#include <bc635/spikes.hpp>
#include <bc635/value.hpp>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace bc635 {

/// A stretch of a run, with its number of samples and its worst.
struct TimelineSlot {
    std::int64_t start_unix_ns = 0;
    std::int64_t length_ns = 0;
    std::uint64_t count = 0;
    std::int64_t max_ns = 0;

    bool operator==(const TimelineSlot&) const = default;
};

/// How one thread ran, where the threads of a run may differ or share a CPU.
struct ThreadSettings {
    int number = 0;
    std::int64_t period_ns = 0;
    std::string policy;  ///< fifo, rr, other, batch or idle. Like the priority, it is what was granted.
    int priority = 0;

    bool operator==(const ThreadSettings&) const = default;
};

/// The samples of one stage on one CPU. The alarms that were due are `count() + missed`.
struct BC635_API Series {
    std::string name = "latency";
    std::string stage = "unknown";  ///< irq, thread, user, poll, gap, switch or unknown
    std::optional<int> cpu;

    Histogram histogram;         ///< One sample for each alarm that was served.
    Histogram missed_histogram;  ///< Each alarm that a stall passed over, at its own lateness.

    std::uint64_t missed = 0;    ///< All alarms that gave no sample, the next two kinds included.
    std::uint64_t unarmed = 0;   ///< Strobes armed too late to fire. Their latency is unknown.
    std::uint64_t overruns = 0;  ///< Records lost from the kernel's ring. Their latency is unknown.
    std::uint64_t early = 0;     ///< Samples before their due time. They are counted, with negative latency.
    std::uint64_t spurious = 0;  ///< Wake-ups without an alarm.

    /// Exact for our own runs. For an import, what the file states.
    std::optional<std::int64_t> min_ns;
    std::optional<std::int64_t> max_ns;
    std::optional<double> mean_ns;
    std::optional<double> stddev_ns;

    std::optional<std::int64_t> max_at_unix_ns;  ///< When the worst sample was taken.
    std::vector<TimelineSlot> timeline;          ///< In order of time. It coarsens to stay within 512 slots.

    std::optional<ThreadSettings> thread;  ///< With it, a series that has no `cpu` was not pinned.

    /// How much another tool's file tells about the samples.
    enum class Detail {
        kHistogram,
        kSummary,    ///< Only its figures and its count. One bucket spans all samples.
        kUncounted,  ///< Only its figures. It has no buckets, so `count()` is 0, and JSON has null.
    };
    Detail detail = Detail::kHistogram;

    std::uint64_t count() const noexcept { return histogram.count(); }
    bool is_counted() const noexcept { return detail != Detail::kUncounted; }
    bool has_samples() const noexcept { return count() > 0 || !is_counted(); }

    /// The interval that holds the sample of rank ceil(quantile x count), clamped to the minimum and the maximum.
    std::optional<Interval> percentile(Quantile quantile) const;
    /// The same, with each missed alarm counted at its own lateness. Gates and verdicts use this one.
    std::optional<Interval> percentile_with_missed(Quantile quantile) const;

    /// Adds one sample, keeping the minimum, maximum, mean and deviation exact.
    void add_sample(std::int64_t value_ns);
    /// Adds the other's samples. A figure that either side does not know becomes unknown.
    void merge(const Series& other);

    bool operator==(const Series&) const = default;
};

/// Something that happened during a run and is not a latency: a clock step, a suspend, a card fault.
struct Event {
    std::int64_t unix_ns = 0;
    std::string kind;
    std::optional<std::int64_t> amount_ns;

    bool operator==(const Event&) const = default;
};

/// A live query, a saved run, a probe, or another tool's file.
struct BC635_API Result {
    std::string kind = "latency";
    std::string label;
    std::string source;
    std::optional<bool> simulated;
    bool complete = true;  ///< False if less was measured than was asked for.
    std::optional<std::int64_t> started_unix_ns;
    std::optional<std::int64_t> duration_ns;
    Value conditions = Value::Object{};  ///< What was really granted.
    std::vector<std::string> warnings;
    std::vector<Series> series;
    Value figures = Value::Object{};
    std::vector<Event> events;  ///< The latest 256.
    SpikeLog spikes;

    /// Continues this run with a later part of it. Series join by name, stage, CPU and thread; conditions are the
    /// later part's.
    void merge(const Result& later);

    bool operator==(const Result&) const = default;
};

BC635_API Value to_value(const Series& series);
BC635_API Value to_value(const Result& result);
/// Throws Error, naming the field, for anything that is not a consistent result of a known version.
BC635_API Result result_from_value(const Value& value);

/// Writes the result as JSON, atomically and synced, and keeps no FILE.old. Throws Error and leaves any earlier file
/// whole if it cannot, or if the file has another writer.
BC635_API void save_result(const Result& result, const std::filesystem::path& path);
/// Reads a result in any format that `bc635ctl show` reads, but unpacks nothing. Of a file with one histogram and some
/// summaries, it takes the histogram. Throws Error.
BC635_API Result load_result(const std::filesystem::path& path);

}  // namespace bc635
