#pragma once

#include <algorithm>
#include <array>
#include <type_traits>
#include <typeinfo>

#include "libbc635/result/conditions.hpp"

namespace bc635::condition {

using enum Condition::Type;
using enum Condition::Role;

inline constexpr auto kConditions = std::to_array<Condition>({
    // The machine
    {"host", kText, kIdentityIfKnown, "host"},
    {"kernel", kText, kIdentity, "kernel"},
    {"preempt_rt", kFlag, kIdentityIfKnown, "preempt rt"},
    {"cpu_model", kText, kIdentity, "cpu model"},
    {"virtual_machine", kFlag, kIdentityIfKnown, "virtual machine"},
    {"steal_ns", kDuration, kCounter, "steal time", "0"},
    {"smi_count", kNumber, kCounter, "SMIs"},
    // Its tuning
    {"clocksource", kText, kIdentity, "clocksource"},
    {"governor", kText, kIdentity, "governor"},
    {"kernel_parameters", kList, kIdentityIfKnown, "kernel parameters", R"("")"},
    {"preemption", kText, kIdentityIfKnown, "preemption"},
    {"boot_preemption", kText, kIdentityIfKnown, "preemption at boot"},
    {"isolated_cpus", kList, kIdentityIfKnown, "isolated cpus", R"("")"},
    {"nohz_full_cpus", kList, kIdentityIfKnown, "nohz_full cpus", R"("")"},
    {"sched_rt_runtime_us", kNumber, kIdentityIfKnown, "sched_rt_runtime_us"},
    {"sched_rt_period_us", kNumber, kIdentityIfKnown, "sched_rt_period_us", "1000000"},
    {"fair_server_runtime_ns", kDuration, kIdentityIfKnown, "fair server runtime"},
    {"fair_server_period_ns", kDuration, kIdentityIfKnown, "fair server interval", "1000000000"},
    // The alarm
    {"period_ns", kDuration, kIdentity, "period"},
    {"phase_ns", kDuration, kIdentity, "phase"},
    {"alarm", kText, kIdentity, "alarm"},
    {"due_uncertainty_ns", kDuration, kNote, "due uncertainty"},
    {"bus_read_ns", kDuration, kNote, "bus read"},
    {"slot", kText, kIdentity, "slot"},
    {"sim_neighbour", kText, kIdentity, "sim neighbour"},
    {"irq.number", kNumber, kNote, "irq number"},
    {"irq.threaded", kFlag, kIdentityIfKnown, "irq threaded"},
    {"irq.shared_with", kNames, kNote, "irq shared with"},  // The daemon waits to see whether a change lasts.
    {"irq.other_interrupts", kNumber, kComparedCounter, "irq other interrupts"},
    // The samplers
    {"cpus", kList, kNote, "cpus"},  // The series name them too, and those are the identity.
    {"policy", kText, kIdentity, "policy"},
    {"priority", kNumber, kIdentity, "priority"},
    {"memory_locked", kFlag, kIdentity, "memory locked"},
    {"idle_limit_ns", kDuration, kIdentity, "idle limit"},
    {"stages", kFlag, kIdentity, "stages"},
    {"spike_threshold_ns", kDuration, kIdentity, "spike threshold"},
    {"tracing", kFlag, kIdentity, "tracing"},
    {"stacks", kFlag, kIdentityIfKnown, "stacks"},
    // An application's loop
    {"deadline_ns", kDuration, kIdentity, "deadline"},
    {"uid", kNumber, kIdentityIfKnown, "uid"},
    // Probes, imports and experiments
    {"threshold_ns", kDuration, kNote, "threshold"},
    {"tool", kText, kNote, "tool"},
    {"load_ended_after_ns", kDuration, kNote, "load ended after"},
    {"experiment", kText, kNote, "experiment"},
    {"experiment_rounds", kNumber, kNote, "experiment rounds"},
});

/// Reads one condition as its own type. A key that the table lacks, or has with another type, does not compile.
template <typename T>
class Handle {
public:
    consteval explicit Handle(std::string_view key)
        : row_(kConditions.at(std::ranges::find(kConditions, key, &Condition::key) - kConditions.begin())) {
        if (std::is_same_v<T, std::string> ? row_.type != kText && row_.type != kList
                                           : row_.type != kNumber && row_.type != kDuration) {
            throw std::bad_cast();
        }
    }

    /// Nothing if it is unknown, or if a file gave it another type.
    std::optional<T> operator()(const Value& conditions) const {
        const Value& value = row_.in(conditions);
        if constexpr (std::is_same_v<T, std::string>) {
            return value.is_string() ? std::optional(value.as_string()) : std::nullopt;
        } else {
            return value.is_integer() ? std::optional<T>(value.as_integer()) : std::nullopt;
        }
    }

private:
    Condition row_;
};

inline constexpr Handle<std::string> kAlarm{"alarm"};
inline constexpr Handle<std::string> kSlot{"slot"};
inline constexpr Handle<int> kIrqNumber{"irq.number"};
inline constexpr Handle<std::int64_t> kPeriod{"period_ns"};
inline constexpr Handle<std::int64_t> kPhase{"phase_ns"};
inline constexpr Handle<std::int64_t> kSteal{"steal_ns"};
inline constexpr Handle<std::int64_t> kGapThreshold{"threshold_ns"};
inline constexpr Handle<std::int64_t> kSpikeThreshold{"spike_threshold_ns"};
inline constexpr Handle<std::int64_t> kLoadEnded{"load_ended_after_ns"};
inline constexpr Handle<std::int64_t> kPlannedRounds{"experiment_rounds"};
inline constexpr Handle<std::string> kExperiment{"experiment"};
inline constexpr Handle<std::string> kTool{"tool"};
inline constexpr Handle<std::string> kCpus{"cpus"};

}  // namespace bc635::condition
