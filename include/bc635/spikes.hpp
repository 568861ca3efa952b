#pragma once

#include <bc635/export.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace bc635 {

/// What had the CPU for part of a delay. Its duration leaves out whatever interrupted it in turn.
struct Cause {
    /// task, irq, softirq, nmi, idle, unseen (the kernel saw nothing run) or untraced (there is no trace of that time)
    std::string kind;
    std::string name;
    std::int64_t duration_ns = 0;
    std::optional<int> pid;  ///< A task's thread ID.

    bool operator==(const Cause&) const = default;
};

/// A sample above the threshold of `--spike`.
struct Spike {
    std::int64_t unix_ns = 0;  ///< When the sample was taken: the end of the delay.
    std::optional<int> cpu;
    std::string stage = "unknown";
    std::int64_t latency_ns = 0;
    std::vector<Cause> causes;  ///< Largest first. Empty without a trace.

    bool operator==(const Spike&) const = default;
};

/// The spikes that had the same largest cause.
struct Culprit {
    std::string kind;
    std::string name;  ///< Empty for all those of its kind that the ranking has no room to name.
    std::uint64_t spikes = 0;
    std::int64_t total_ns = 0;  ///< Its own part of those spikes.
    std::int64_t worst_ns = 0;  ///< The latency of the worst of them.

    bool operator==(const Culprit&) const = default;
};

/// The spikes of a run, in bounded space. Every spike is counted, also one that is no longer kept.
struct BC635_API SpikeLog {
    static constexpr std::size_t kKept = 100;  ///< Of the worst, and as many of the latest.
    static constexpr std::size_t kNamedCulprits = 64;

    std::vector<Spike> kept;        ///< The worst and the latest, in order of time.
    std::vector<Culprit> culprits;  ///< Most spikes first. One without causes counts as untraced.

    std::uint64_t count() const noexcept;
    /// How many spikes had a largest cause of each kind, by name of kind. The counts only grow, and sum to `count()`.
    std::vector<std::pair<std::string, std::uint64_t>> count_by_kind() const;

    void add(std::vector<Spike> spikes);
    void merge(const SpikeLog& later);
    /// Keeps only this many of the worst and of the latest. The counts stay.
    void thin_out(std::size_t each);

    bool operator==(const SpikeLog&) const = default;
};

}  // namespace bc635
