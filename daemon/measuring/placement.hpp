#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/measure/options.hpp"
#include "engine/system/cpus.hpp"

namespace bc635::daemon {

/// Where and when one of several measurements has its alarms.
struct Placement {
    std::string name;
    MeasureOptions wanted;
    std::optional<int> earlier_cpu;  ///< Of its stored run, which can continue only there.
    std::optional<std::int64_t> earlier_phase_ns;
    bool stays = false;  ///< It is running, and keeps what it was given.

    std::vector<int> cpus;
    std::optional<std::int64_t> phase_ns;
    std::string crowding;  ///< A warning, if it could get neither a CPU nor a phase of its own.

    MeasureOptions placed() const {
        MeasureOptions options = wanted;
        options.cpus = cpus;
        options.phase_ns = phase_ns;
        return options;
    }
};

/// Cards on one reference fire together, and would wait for each other. So each measurement that has one alarm for the
/// whole machine gets a CPU of its own, or else a phase of its own. What the user chose stays, and order plays no part.
void place_apart(std::vector<Placement*> all, const CpuSets& sets,
                 const std::function<bool(const MeasureOptions&)>& has_one_alarm);

}  // namespace bc635::daemon
