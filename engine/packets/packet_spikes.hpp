#pragma once

#include <optional>
#include <span>

#include "engine/stacks/kernel_symbols.hpp"
#include "engine/trace/explainer.hpp"
#include "engine/trace/explaining_time.hpp"

namespace bc635 {

/// A datagram's way to the listener, on CLOCK_MONOTONIC.
struct PacketWay {
    std::int64_t start_ns = 0;  ///< On the wire, or the same as the next.
    std::int64_t kernel_ns = 0;
    std::int64_t busy_since_ns = 0;  ///< See Datagram.
    std::int64_t read_ns = 0;
    std::int64_t read_unix_ns = 0;

    std::int64_t latency_ns() const noexcept { return read_ns - start_ns; }
};

/// Leaves no more than can be explained at once. The log counts the others.
SpikeLog keep_worst_packets(std::vector<PacketWay>& late);

/// Says what held packets up. Unlike an alarm, a packet may be served on any CPU, so the others are traced too.
class PacketSpikes {
public:
    PacketSpikes(int cpu, int thread);

    /// Why there is no trace, as a warning. Spikes are then logged without causes.
    const std::optional<std::string>& denial() const noexcept { return denial_; }
    /// Call it often, with a packet that was not chosen for being late.
    void note_usual(const PacketWay& way);
    /// Call it within some tens of milliseconds, while the kernel still has the trace.
    SpikeLog explain(std::vector<PacketWay> late);

private:
    Holdup holdup_of(const PacketWay& way) const noexcept { return {way.kernel_ns, way.read_ns, thread_}; }
    std::vector<int> waking_cpus(std::span<const PacketWay> late);
    std::vector<Cause> causes(const PacketWay& way);

    int cpu_;
    int thread_;
    std::optional<std::string> denial_;
    std::optional<KernelNames> kernel_;
    std::optional<Explainer> explainer_;
    ExplainingTime explaining_{ExplainingTime::Thread::kOwn};
};

}  // namespace bc635
