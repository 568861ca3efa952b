#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/capture/capture_options.hpp"
#include "daemon/clock/clock_options.hpp"
#include "daemon/incidents/incident_options.hpp"
#include "daemon/log/log.hpp"
#include "daemon/metrics/metrics_options.hpp"
#include "daemon/store/store_options.hpp"
#include "engine/measure/options.hpp"
#include "libbc635/client/folders.hpp"

namespace bc635::daemon {

struct MeasurementSpec {
    std::string name;  ///< Empty for the only one of a configuration without tables.
    MeasureOptions options;
};

/// Everything that flags and the configuration file can say. A service keeps its own options in one member.
struct Options {
    MeasureOptions measure{.skip_isolated_cpus = true};  ///< The measurements' defaults.
    std::vector<MeasurementSpec> measurements;           ///< At least one.
    std::string clock_measurement;                       ///< The name of one of them.
    StoreOptions store;
    IncidentOptions incidents;
    ClockOptions clock;
    CaptureOptions capture;
    MetricsOptions metrics;
    int timer_priority = 0;
    Folders folders;
    LogLevel log_level = LogLevel::kInfo;

    Path config;                         ///< The file that was read, if any.
    std::vector<std::string> arguments;  ///< What all this was read from.

    // Each of these is done instead of running the daemon.
    bool check_config = false;
    bool reload = false;
    std::string lend_to;
    bool lend_perf = false;
    bool take_back = false;
};

/// The settings that are both flags and keys. They write to `options`.
std::vector<Setting> configurable_settings(Options& options);

/// The defaults, then the configuration file, then the flags; with the folders resolved. Nothing if the arguments only
/// asked for the help or the version. Throws Error.
std::optional<Options> read_options(const std::vector<std::string>& arguments);

}  // namespace bc635::daemon
