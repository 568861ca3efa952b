#include "engine/stacks/stacks.hpp"

#include <algorithm>

#include "engine/perf/access.hpp"
#include "libbc635/base/errors.hpp"

namespace bc635 {
namespace {

constexpr std::size_t kMostGlimpsesKept = 256;

/// Keeps the first, and every second one after it.
void halve(std::vector<Glimpse>& glimpses) {
    for (std::size_t index = 2; index < glimpses.size(); index += 2) {
        glimpses[index / 2] = std::move(glimpses[index]);
    }
    glimpses.resize((glimpses.size() + 1) / 2);
}

}  // namespace

Stacks::Stacks(std::vector<Guarded> samplers) : samplers_(std::move(samplers)) {
    const bool needs_symbols = !samplers_.empty();  // Owners do, also without stacks.
    try {
        for (const Guarded& sampler : samplers_) {
            sampler.guard->start(sampler.cpu);
            cpus_[sampler.cpu].guard = sampler.guard;
        }
    } catch (const Error& error) {
        lacks_["spikes are logged without stacks"] = error.what();
        stop();
    }
    try {
        if (needs_symbols) {
            kernel_.emplace(open_perf({PerfKind::kSymbols}));
        }
    } catch (const Error& error) {
        lacks_["stacks lack the kernel's functions"] = error.what();
    }
}

Stacks::~Stacks() {
    stop();
}

void Stacks::stop() noexcept {
    for (const Guarded& sampler : samplers_) {
        sampler.guard->stop();
    }
    samplers_.clear();
    cpus_.clear();
}

std::vector<std::string> Stacks::warnings() const {
    std::vector<std::string> all;
    all.reserve(lacks_.size());
    for (const auto& [what, why] : lacks_) {
        all.push_back(fmt::format("{}: {}", what, why));
    }
    return all;
}

void Stacks::cover(std::optional<int> irq_cpu) {
    const std::string lack = "stacks are not taken on the CPU that serves the card's interrupt";
    if (!irq_cpu) {
        lacks_.erase(lack);
    }
    if (samplers_.size() != 1 || lacks_.contains(lack)) {
        return;
    }
    try {
        samplers_[0].guard->cover(irq_cpu);
        if (irq_cpu) {
            cpus_[*irq_cpu].guard = samplers_[0].guard;
        }
    } catch (const Error& error) {
        lacks_[lack] = fmt::format("{}. Or measure on CPU {}", error.what(), irq_cpu.value_or(0));
    }
}

std::string Stacks::kernel_function(std::uint64_t address) {
    return kernel_ ? kernel_->function_at(address) : "";
}

void Stacks::begin_round() {
    for (auto& [cpu, seen] : cpus_) {
        const std::int64_t explained_ns = std::exchange(seen.settled_ns, seen.guard->settled_ns());
        std::erase_if(seen.glimpses, [&](const Glimpse& glimpse) { return glimpse.time_ns < explained_ns; });
        if (seen.glimpses.size() > kMostGlimpsesKept) {
            halve(seen.glimpses);
        }
    }
}

void Stacks::look() {
    std::vector<CallChain> of_programs;
    std::vector<std::pair<Seen*, std::size_t>> places;
    for (auto& [cpu, seen] : cpus_) {
        for (CallChain& chain : seen.guard->take(cpu)) {
            seen.glimpses.push_back({chain.time_ns, chain.thread, std::exchange(chain.kernel, {})});
            if (chain.user && chain.thread > 0 && std::ranges::count(samplers_, chain.thread, &Guarded::thread) == 0) {
                places.emplace_back(&seen, seen.glimpses.size() - 1);
                of_programs.push_back(std::move(chain));
            }
        }
    }
    auto place = places.begin();
    for (UserFrames& frames : user_.frames(std::move(of_programs))) {
        if (frames.refused) {
            lacks_["stacks lack the functions of other users' programs"] =
                "only root may read them. Run bc635ctl measure --spike as root";
        }
        place->first->glimpses[place->second].user = std::move(frames);
        ++place;
    }
}

std::span<const Glimpse> Stacks::glimpses_on(int cpu) const {
    const auto found = cpus_.find(cpu);
    return found == cpus_.end() ? std::span<const Glimpse>() : found->second.glimpses;
}

void Stacks::attach(std::vector<Cause>& causes, const Holdup& holdup, int cpu, std::span<const TraceEvent> events,
                    int irq_cpu, std::span<const TraceEvent> irq_events) {
    attach_stacks(causes, holdup, {events, glimpses_on(cpu)}, {irq_events, glimpses_on(irq_cpu)},
                  [this](std::span<const std::uint64_t> chain) {
                      return kernel_ ? kernel_->frames(chain) : KernelSymbols().frames(chain);
                  });
}

}  // namespace bc635
