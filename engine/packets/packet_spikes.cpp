#include "engine/packets/packet_spikes.hpp"

#include <algorithm>

#include "engine/perf/access.hpp"
#include "engine/system/cpus.hpp"
#include "engine/trace/analysis.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {
namespace {

/// Each takes 3 MiB of the kernel's memory.
constexpr std::size_t kMostCpusTracedForPackets = 64;
constexpr std::size_t kMostPacketsExplainedAtOnce = 1024;

}  // namespace

SpikeLog keep_worst_packets(std::vector<PacketWay>& late) {
    if (late.size() <= kMostPacketsExplainedAtOnce) {
        return {};
    }
    SpikeLog others{.culprits = {{kUntracedKind, kUnloggedName, late.size() - kMostPacketsExplainedAtOnce}}};
    std::ranges::stable_sort(late, std::greater{}, &PacketWay::latency_ns);
    late.resize(kMostPacketsExplainedAtOnce);
    return others;
}

PacketSpikes::PacketSpikes(int cpu, int thread) : cpu_(cpu), thread_(thread) {
    std::vector<int> traced = read_cpu_sets().online;
    std::erase(traced, cpu);
    traced.resize(std::min(traced.size(), kMostCpusTracedForPackets - 1));
    traced.insert(std::ranges::lower_bound(traced, cpu), cpu);
    try {
        explainer_.emplace(std::move(traced), TraceExtras{.threads = {thread}},
                           [this](std::uint64_t address) { return kernel_ ? kernel_->function_at(address) : ""; });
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

SpikeLog PacketSpikes::explain(std::vector<PacketWay> late) {
    SpikeLog log = keep_worst_packets(late);
    std::vector<Spike> spikes = mapped(late, [this](const PacketWay& way) {
        return Spike{way.read_unix_ns, cpu_, "user", way.latency_ns()};
    });
    if (explainer_ && !late.empty()) {
        const std::vector<int> waking = waking_cpus(late);
        int looked_at = -1;
        explaining_.explain(spikes, [&](std::size_t index) {
            if (std::exchange(looked_at, waking[index]) != waking[index]) {
                explainer_->look_at(cpu_, waking[index]);
            }
            return causes(late[index]);
        });
        explainer_->forget_before(std::ranges::min(late, {}, &PacketWay::kernel_ns).kernel_ns);
    }
    log.add(std::move(spikes));
    return log;
}

/// The listener's own, for a packet that found it awake.
std::vector<int> PacketSpikes::waking_cpus(std::span<const PacketWay> late) {
    std::vector<int> waking(late.size(), cpu_);
    for (const int cpu : explainer_->cpus()) {
        const std::span<const TraceEvent> events = explainer_->tracer().read(cpu);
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
    return found;
}

}  // namespace bc635
