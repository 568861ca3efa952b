#pragma once

#include <optional>
#include <string>
#include <vector>

#include "daemon/capture/capture_options.hpp"
#include "daemon/clock/clock_service.hpp"
#include "daemon/incidents/breaches.hpp"
#include "daemon/log/log.hpp"
#include "daemon/metrics/tcp_address.hpp"
#include "daemon/store/store.hpp"
#include "engine/measure/options.hpp"
#include "libbc635/client/folders.hpp"

namespace bc635::daemon {

struct MeasurementSpec {
    std::string name;  ///< Empty for the only one of a configuration without tables.
    MeasureOptions options;
};

/// Everything that flags and the configuration file can say.
struct Options {
    MeasureOptions measure{.skip_isolated_cpus = true, .may_lack_alarms = true};  ///< The measurements' defaults.
    std::vector<MeasurementSpec> measurements;                                    ///< At least one.
    std::string clock_measurement;                                                ///< The name of one of them.
    StoreOptions store;
    IncidentOptions incidents;
    ClockOptions clock;
    CaptureOptions capture;
    std::optional<TcpAddress> metrics;  ///< Port 0 lets the kernel choose.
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
/// Those of them that each measurement has.
std::vector<Setting> measuring_keys(MeasureOptions& options);
/// --card NAME=VALUE, and the table [card]. A setting that is given again replaces the earlier value.
Setting card_flag(std::vector<std::string>& assignments);

inline constexpr std::size_t kLargestConfig = 64U << 10;

/// Applies TOML text to the settings, whose keys are their names with `_` for `-`. Throws Error for the first mistake,
/// naming the file, the line and the key.
void apply_config(std::string_view text, std::string_view file_name, const std::vector<Setting>& settings,
                  const std::vector<TableSetting>& tables = {});

/// The defaults, then the configuration file, then the flags; with the folders resolved. Nothing if the arguments only
/// asked for the help or the version. Throws Error.
std::optional<Options> read_options(const std::vector<std::string>& arguments);

}  // namespace bc635::daemon
