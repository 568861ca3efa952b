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
    /// A SpikeLog cuts what is longer. Of a stack, it keeps the innermost frames.
    static constexpr std::size_t kMostFrames = 48;
    static constexpr std::size_t kLongestFrame = 120;  ///< In bytes, as is the next.
    static constexpr std::size_t kLongestOwner = 240;

    /// task, irq, softirq, nmi, idle, throttling, unseen (the kernel saw nothing run) or untraced (there is no trace of
    /// that time)
    std::string kind;
    std::string name;
    std::int64_t duration_ns = 0;
    std::optional<int> pid;  ///< A task's thread ID.

    // Each of these is empty where it is not known.
    std::string policy;           ///< A task's: other, batch, idle, fifo, rr or deadline.
    std::optional<int> priority;  ///< As chrt gives it: 1 to 99 under fifo and rr, and otherwise 0.
    /// Function names, innermost first. A user frame that has no name is `module+0xOFFSET`.
    std::vector<std::string> stack;
    std::string owner;  ///< Who armed the timer, sent the IPI or raised the softirq; a kworker's work.

    bool operator==(const Cause&) const = default;
};

/// A sample above the threshold of `--spike`.
struct Spike {
    static constexpr std::size_t kMostStacks = 3;  ///< A SpikeLog keeps those of the largest causes.

    std::int64_t unix_ns = 0;  ///< When the sample was taken: the end of the delay.
    std::optional<int> cpu;
    std::string stage = "unknown";
    std::int64_t latency_ns = 0;
    std::vector<Cause> causes;  ///< Largest first. Empty without a trace.

    bool operator==(const Spike&) const = default;
};

/// Those of a culprit's spikes that had this stack, or one that goes further in.
struct StackShare {
    std::vector<std::string> stack;  ///< Innermost first.
    std::uint64_t spikes = 0;
    std::int64_t total_ns = 0;

    bool operator==(const StackShare&) const = default;
};

/// The spikes whose largest causes had the same kind, name, policy, priority, call and owner.
struct Culprit {
    static constexpr std::size_t kMostStacks = 8;

    std::string kind;
    std::string name;  ///< Empty for all those of its kind that the ranking has no room to name.
    std::uint64_t spikes = 0;
    std::int64_t total_ns = 0;  ///< Its own part of those spikes.
    std::int64_t worst_ns = 0;  ///< The latency of the worst of them.

    std::string policy;
    std::optional<int> priority;
    std::string call;   ///< The task's way into the kernel, from its stack: such as `poll()`, or `page fault`.
    std::string owner;  ///< With `N` for each number that differed between the spikes.
    /// Most spikes first. For want of room, the least are joined into the frames that they share.
    /// Spikes that had no stack are in none.
    std::vector<StackShare> stacks;

    bool operator==(const Culprit&) const = default;
};

/// The spikes of a run, in bounded space. Every spike is counted, also one that is no longer kept.
struct BC635_API SpikeLog {
    static constexpr std::size_t kKept = 100;  ///< Of the worst, and as many of the latest.
    static constexpr std::size_t kNamedCulprits = 64;
    static constexpr std::size_t kCulpritsOfAName = 6;  ///< The rest of that name count as one, without details.

    std::vector<Spike> kept;        ///< The worst and the latest, in order of time.
    std::vector<Culprit> culprits;  ///< Most spikes first. One without causes counts as untraced.

    std::uint64_t count() const noexcept;
    /// How many spikes had a largest cause of each kind, by name of kind. The counts only grow, and sum to `count()`.
    std::vector<std::pair<std::string, std::uint64_t>> count_by_kind() const;

    void add(std::vector<Spike> spikes);
    void merge(const SpikeLog& later);
    /// Keeps only this many of the worst and of the latest, and fewer stacks in proportion. The counts stay.
    void thin_out(std::size_t each);

    bool operator==(const SpikeLog&) const = default;
};

}  // namespace bc635
