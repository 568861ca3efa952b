#pragma once

#include <bc635/result.hpp>

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "libbc635/base/time.hpp"

namespace bc635::daemon {

/// The same on every daemon and in every release, so that histograms add up. Each is an edge of our own buckets.
inline constexpr auto kMetricEdgesNs = [] {
    std::array<std::int64_t, 32> edges{};
    std::size_t next = 0;
    for (std::int64_t tenth = 100; tenth < kMillisecond; tenth *= 10) {
        for (const std::int64_t step : {10, 15, 20, 30, 50, 70}) {
            edges[next++] = tenth * step;
        }
    }
    for (const std::int64_t milliseconds : {10, 20, 50, 100, 200, 500, 1'000, 10'000}) {
        edges[next++] = milliseconds * kMillisecond;
    }
    return edges;
}();

/// The worst value of the last two minutes, or up to ten seconds more. Callers give the time, which never falls.
class RecentMaximum {
public:
    void add(std::int64_t value_ns, std::int64_t time_ns);
    std::optional<std::int64_t> at(std::int64_t time_ns) const;

private:
    static constexpr std::int64_t kSlotNs = 10 * kSecond;
    static constexpr std::int64_t kWholeSlots = 12;

    std::map<std::int64_t, std::int64_t> by_slot_;
};

/// One stage on one CPU.
struct SeriesTotals {
    /// The samples and the stalled alarms that are below each edge, and not below the one before it.
    std::array<std::uint64_t, kMetricEdgesNs.size()> between_edges{};
    double sum_ns = 0;
    std::uint64_t samples = 0;
    std::uint64_t missed = 0;   ///< The next three, and those lost to a fault of the card.
    std::uint64_t stalled = 0;  ///< Passed over by a stall, so that their lateness is known.
    std::uint64_t unarmed = 0;
    std::uint64_t overruns = 0;
    std::uint64_t early = 0;
    std::uint64_t spurious = 0;
    std::optional<std::int64_t> max_ns;
    RecentMaximum recent_max;
    /// Of a stall in progress: how long it is so far, and how many of `stalled` are counted ahead of its end.
    std::optional<std::int64_t> overdue_ns;
    std::uint64_t counted_ahead = 0;
};

/// All that the process has measured, whatever became of the runs. No count ever falls, and the size is bounded.
struct MetricTotals {
    /// For each kind of cause. A name keeps its place for good, since a counter cannot hand its count to another.
    static constexpr std::size_t kNamedCauses = 16;
    static constexpr const char* kOtherCause = "other";

    struct SpikeCounts {
        std::uint64_t all = 0;
        std::map<std::string, std::uint64_t> by_name;  ///< The names are printable.
    };

    /// By source, whether it is simulated, stage and CPU. An application's loop has the CPU -1.
    std::map<std::tuple<std::string, bool, std::string, int>, SeriesTotals> series;
    /// By whether the source is simulated, and the kind of the largest cause.
    std::map<std::pair<bool, std::string>, SpikeCounts> spikes;
    /// Only of a loop.
    SeriesTotals runtime;
    std::uint64_t deadline_misses = 0;

    /// Adds a part of our own measurement, which ended at that time with these stalls in progress.
    void add(const Result& part, std::int64_t time_ns, const Result& overdue = {});
};

/// Prometheus's text format 0.0.4, from the daemon's `status` and the totals of each measurement in it. The time is on
/// the totals' clock.
std::string metrics_text(const std::vector<const MetricTotals*>& totals, const Value& status, std::int64_t time_ns);

}  // namespace bc635::daemon
