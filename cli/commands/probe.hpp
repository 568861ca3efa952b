#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/options/setting.hpp"
#include "engine/probes/probe.hpp"

namespace bc635::cli {

/// One experiment of `bc635ctl probe`, which adds the shared flags, the progress line and the output.
struct Probe {
    std::string name;
    std::string help;
    std::int64_t default_duration_ns = 0;
    std::vector<Setting> settings;           ///< Its own flags.
    std::vector<std::string> measure_flags;  ///< Those of `measure` that it takes beyond the shared ones.
    std::function<Result(const ProbeOptions&, ProbeWatch&)> run;
};

Probe noise_probe();
Probe cache_probe();
Probe switch_probe();
Probe timers_probe();

}  // namespace bc635::cli
