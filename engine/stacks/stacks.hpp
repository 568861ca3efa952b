#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/stacks/attribution.hpp"
#include "engine/stacks/guard.hpp"
#include "engine/stacks/kernel_symbols.hpp"

namespace bc635 {

/// Runs the samplers' guards, and keeps what they see until the spikes are explained. One thread at a time may use it,
/// and not a real-time one.
class Stacks {
public:
    struct Guarded {
        int cpu = 0;
        int thread = 0;
        Guard* guard = nullptr;  ///< It must outlive this.
    };

    /// What cannot be had becomes a warning.
    explicit Stacks(std::vector<Guarded> samplers);
    Stacks(const Stacks&) = delete;
    Stacks& operator=(const Stacks&) = delete;
    ~Stacks();

    bool taken() const noexcept { return !samplers_.empty(); }
    /// What is missing, and how to get it.
    std::vector<std::string> warnings() const;

    /// A card's one sampler is also guarded on the other CPU that serves its interrupt; or no longer.
    void cover(std::optional<int> irq_cpu);

    /// The name of the kernel's function at that address; empty if it is not known.
    std::string kernel_function(std::uint64_t address);

    /// Each round: `begin_round`, take the late samples, `look`, and `attach` for each.
    void begin_round();
    void look();
    /// The events are those that gave the causes; the last two arguments are for where two CPUs did.
    void attach(std::vector<Cause>& causes, const Holdup& holdup, int cpu, std::span<const TraceEvent> events,
                int irq_cpu = -1, std::span<const TraceEvent> irq_events = {});

private:
    struct Seen {
        Guard* guard = nullptr;
        std::vector<Glimpse> glimpses;
        std::int64_t settled_ns = 0;  ///< As of the round's start.
    };

    void stop() noexcept;
    std::span<const Glimpse> glimpses_on(int cpu) const;

    std::vector<Guarded> samplers_;
    std::map<int, Seen> cpus_;
    std::optional<KernelNames> kernel_;
    UserNames user_;
    std::map<std::string, std::string> lacks_;  ///< Why, by what is missing.
};

}  // namespace bc635
