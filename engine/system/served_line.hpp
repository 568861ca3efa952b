#pragma once

#include <sched.h>

#include <bc635/value.hpp>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/system/roots.hpp"

namespace bc635 {

/// The change in a line's total. The kernel keeps each CPU's count in 32 bits, so only that many can be trusted.
constexpr std::int32_t interrupts_between(std::uint64_t earlier, std::uint64_t later) noexcept {
    return static_cast<std::int32_t>(later - earlier);
}

/// The interrupt line of a device that is open: who else uses it, where it is served and how urgently.
/// Destroying it puts back what `serve_on` changed.
class ServedLine {
public:
    /// `handler` is the name under which the device has claimed it. `own_interrupts` counts its own, from any start.
    ServedLine(int number, std::string handler, SystemRoots roots, std::function<std::uint64_t()> own_interrupts);
    ServedLine(const ServedLine&) = delete;
    ServedLine& operator=(const ServedLine&) = delete;
    ~ServedLine();

    /// Steers the line to the sampler's CPU, and raises its threads above the sampler's priority.
    void serve_on(int cpu, int sampler_priority);
    /// Steers again if that was refused, since the permission may come after the device is open.
    void retry_steering();

    /// A result's `irq`, read afresh.
    Value conditions();
    /// Where the line is not as `serve_on` wants it, now.
    std::vector<std::string> warnings() const;

private:
    struct Scheduling {
        pid_t thread = 0;
        int policy = SCHED_OTHER;
        sched_param parameters{};
    };

    void steer_to(int cpu);
    std::optional<std::string> read_cpus(const char* file) const;
    bool on_wanted_cpu() const;
    std::optional<int> lowest_thread_priority() const;
    void count_others(std::uint64_t line_total);

    std::string handler_;
    SystemRoots roots_;
    int number_;
    Path folder_;
    std::vector<pid_t> threads_;
    std::function<std::uint64_t()> own_interrupts_;
    std::optional<std::uint64_t> last_excess_;  ///< Of the line's total over the device's own.
    std::int64_t excess_rise_ = 0;
    std::int64_t others_ = 0;

    std::optional<int> wanted_cpu_;
    int wanted_priority_ = 0;
    std::string affinity_refusal_;
    std::optional<std::string> earlier_affinity_;
    std::vector<Scheduling> earlier_scheduling_;
};

}  // namespace bc635
