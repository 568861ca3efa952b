#include "engine/probes/noise_sources.hpp"

#include <algorithm>
#include <functional>

#include "engine/probes/arithmetic.hpp"
#include "engine/trace/analysis.hpp"
#include "libbc635/base/text.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kMostSourcesKept = 4096;
constexpr std::size_t kMostSourcesNamed = 16;
constexpr const char* kOtherSources = "(others)";
/// Enough for a virtual machine, where the hypervisor has a hand in every interrupt.
constexpr std::int64_t kLongestWayThroughKernelNs = 20'000;

/// Every interrupt has a little time around its events, which would make firmware the chief source on any machine.
std::string source_name(const Cause& cause, bool alone_in_gap) {
    const bool on_the_way = !alone_in_gap && cause.kind == "unseen" && cause.name == kUnseenName &&
                            cause.duration_ns <= kLongestWayThroughKernelNs;
    return on_the_way ? "entering and leaving the kernel" : cause.name;
}

std::uint64_t interrupts_on_cpu(const InterruptTable& table, const std::string& line_name, int cpu) {
    const auto line = std::ranges::find(table.lines, line_name, &InterruptLine::name);
    const auto column = std::ranges::find(table.cpus, cpu);
    if (line == table.lines.end() || column == table.cpus.end() || line->counts.size() != table.cpus.size()) {
        return 0;
    }
    return line->counts[column - table.cpus.begin()];
}

}  // namespace

void NoiseSources::Share::add(const Share& more) {
    count += more.count;
    total_ns += more.total_ns;
    max_ns = std::max(max_ns, more.max_ns);
}

void NoiseSources::add(const std::vector<Cause>& causes) {
    for (const Cause& cause : causes) {
        const std::string name = source_name(cause, causes.size() == 1);
        const bool has_room = shares_.size() < kMostSourcesKept || shares_.contains({cause.kind, name});
        shares_[{cause.kind, has_room ? name : kOtherSources}].add({1, cause.duration_ns, cause.duration_ns});
    }
}

Value NoiseSources::ranked(std::int64_t observed_ns) const {
    const auto largest_first = [](const Shares& shares) {
        std::vector<std::pair<Shares::key_type, Share>> list(shares.begin(), shares.end());
        std::ranges::stable_sort(list, std::greater{}, [](const auto& entry) { return entry.second.total_ns; });
        return list;
    };
    Shares listed;
    for (const auto& [key, share] : largest_first(shares_)) {
        listed[{key.first, listed.size() < kMostSourcesNamed ? key.second : kOtherSources}].add(share);
    }
    Value::Array sources;
    for (const auto& [key, share] : largest_first(listed)) {
        sources.emplace_back(Value::Object{{"kind", key.first},
                                           {"name", key.second},
                                           {"count", share.count},
                                           {"lost_percent", ratio_of(100.0 * share.total_ns, observed_ns)},
                                           {"mean_ns", ratio_of(share.total_ns, share.count)},
                                           {"max_ns", share.max_ns}});
    }
    return sources;
}

Value counted_noise_sources(const InterruptTable& before, const InterruptTable& after, const std::vector<int>& cpus) {
    Value::Array sources;
    for (const InterruptLine& line : after.lines) {
        std::uint64_t count = 0;
        for (const int cpu : cpus) {
            // The kernel counts in 32 bits.
            count += static_cast<std::uint32_t>(interrupts_on_cpu(after, line.name, cpu) -
                                                interrupts_on_cpu(before, line.name, cpu));
        }
        if (count > 0) {
            sources.emplace_back(
                Value::Object{{"kind", "irq"},
                              {"name", line.handlers.empty() ? line.description : join(line.handlers, ", ")},
                              {"count", count},
                              {"lost_percent", nullptr},
                              {"mean_ns", nullptr},
                              {"max_ns", nullptr}});
        }
    }
    std::ranges::stable_sort(sources, std::greater{}, [](const Value& one) { return one["count"].as_integer(); });
    sources.resize(std::min(sources.size(), kMostSourcesNamed));
    return sources;
}

}  // namespace bc635
