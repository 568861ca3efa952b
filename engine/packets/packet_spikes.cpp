#include "engine/packets/packet_spikes.hpp"

#include <algorithm>

#include "engine/perf/access.hpp"
#include "engine/system/cpus.hpp"
#include "engine/trace/analysis.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// Each takes 3 MiB of the kernel's memory.
constexpr std::size_t kMostCpusTracedForPackets = 64;
constexpr std::size_t kMostPacketsExplainedAtOnce = 1024;
constexpr std::size_t kMostCausesOfPacket = 8;

}  // namespace

PacketSpikes::PacketSpikes(int cpu, int thread) : cpu_(cpu), thread_(thread), traced_(read_cpu_sets().online) {
    std::erase(traced_, cpu);
    traced_.resize(std::min(traced_.size(), kMostCpusTracedForPackets - 1));
    traced_.insert(std::ranges::lower_bound(traced_, cpu), cpu);
    try {
        tracer_ = std::make_unique<Tracer>(traced_, Traced::kOwners, TraceExtras{.threads = {thread}});
        explainer_.emplace(*tracer_, traced_, [this](std::uint64_t address) {
            const Frames named = kernel_ ? kernel_->frames({&address, 1}) : Frames();
            return named.empty() || named.front() == kUnnamedKernelFrames ? std::string() : named.front();
        });
        kernel_.emplace(open_perf({PerfKind::kSymbols}));
    } catch (const Error& error) {
        // Without the kernel's symbols, only some owners go unnamed.
        if (!explainer_) {
            denial_ = fmt::format("{}{}", kNoCausesWarning, error.what());
        }
    }
}

void PacketSpikes::note_usual(const PacketWay& way) {
    if (explainer_ && way.busy_since_ns == way.read_ns) {
        explainer_->note_any_sample(cpu_, holdup_of(way));
    }
}

SpikeLog PacketSpikes::explain(std::span<const PacketWay> late) {
    SpikeLog log;
    if (late.size() > kMostPacketsExplainedAtOnce) {
        log.merge({.culprits = {{kUntracedKind, "too many to log", late.size() - kMostPacketsExplainedAtOnce}}});
        late = late.first(kMostPacketsExplainedAtOnce);
    }
    std::vector<Spike> spikes;
    for (const PacketWay& way : late) {
        spikes.push_back({way.read_unix_ns, cpu_, "user", way.read_ns - way.start_ns});
    }
    if (explainer_ && !late.empty()) {
        const std::vector<int> waking = waking_cpus(late);
        for (std::size_t index = 0; index < late.size(); ++index) {
            if (index == 0 || waking[index] != waking[index - 1]) {
                explainer_->look_at(cpu_, waking[index]);
            }
            spikes[index].causes = causes(late[index]);
        }
        for (const int cpu : traced_) {
            tracer_->forget_before(cpu, late.front().kernel_ns);
        }
    }
    log.add(std::move(spikes));
    return log;
}

/// The listener's own, for a packet that found it awake.
std::vector<int> PacketSpikes::waking_cpus(std::span<const PacketWay> late) {
    std::vector<int> waking(late.size(), cpu_);
    for (const int cpu : traced_) {
        const std::span<const TraceEvent> events = tracer_->read(cpu);
        for (std::size_t index = 0; index < late.size(); ++index) {
            if (cpu != cpu_ && waking_time(events, holdup_of(late[index]))) {
                waking[index] = cpu;
            }
        }
    }
    return waking;
}

std::vector<Cause> PacketSpikes::causes(const PacketWay& way) {
    std::vector<Cause> found = explainer_->causes(holdup_of(way), true);
    // The trace cannot tell what the thread did while it had the CPU.
    const auto unseen = std::ranges::find(found, kUnseenName, &Cause::name);
    if (const std::int64_t busy_ns = way.read_ns - std::max(way.busy_since_ns, way.kernel_ns);
        unseen != found.end() && busy_ns > 0) {
        Cause rest = std::move(*unseen);
        found.erase(unseen);
        add_cause(found, {"unseen", "reading earlier packets", std::min(busy_ns, rest.duration_ns)});
        rest.duration_ns -= busy_ns;
        if (rest.duration_ns > 0) {
            add_cause(found, std::move(rest));
        }
    }
    if (way.kernel_ns > way.start_ns) {
        add_cause(found, {"unseen", "from the wire to the kernel", way.kernel_ns - way.start_ns});
    }
    found.resize(std::min(found.size(), kMostCausesOfPacket));
    return found;
}

}  // namespace bc635
