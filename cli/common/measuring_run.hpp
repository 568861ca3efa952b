#pragma once

#include <bc635/error.hpp>
#include <bc635/result.hpp>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cli/common/load.hpp"
#include "cli/common/stop_request.hpp"
#include "engine/measure/options.hpp"
#include "engine/options/setting.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
class Session;
}

namespace bc635::cli {

/// One run without a daemon: all of `measure`, or one round of `experiment`.
struct RunPlan {
    MeasureOptions options{.idle_limit_ns = 0};
    std::optional<std::int64_t> duration_ns;
    std::string load;
    LoadConfinement confinement;
    std::int64_t settle_ns = 0;  ///< From the load's start to the first alarm.
    std::vector<int> own_cpus;   ///< For the calling thread. If empty, it keeps off the measured ones.
};

/// --duration, --load and the measuring flags. They write to `plan`, which must outlive them.
std::vector<Setting> run_plan_settings(RunPlan& plan, std::string duration_help);

/// A flag that takes one shell command.
Setting shell_command_setting(std::string name, std::string help, std::string& command);

struct RunObserver {
    std::function<void(const Result& start)> started;      ///< May be empty.
    std::function<bool(const Result& so_far)> progressed;  ///< At the start, and each tick. False ends the run.
    std::int64_t tick_ns = kSecond;
    /// After a run that `stop_at_ns` ended. `trace` gives a file's content, or throws Error. May be empty.
    std::function<void(Result& result, const std::function<std::string()>& trace)> tripped;
    /// Every 10 ms between the ticks, without the cost of a result. False ends the run. May be empty.
    std::function<bool(const Session& session)> glanced;
    std::function<void(const Session& session)> stopped;  ///< When the samplers have ended. May be empty.
    /// After a run that its source's failure ended. If it is empty, the error is thrown and the result is lost.
    std::function<void(const Error&)> failed;
};

/// Call it while the process has one thread. It leaves the card, the idle states and this thread's CPUs as they were,
/// no memory locked, and the load ended. Throws Error.
Result run_measurement(const RunPlan& plan, StopRequest& stop, const RunObserver& observer);

/// Whether the load ended by itself. One of the result's warnings then says how.
bool load_ended_early(const Result& result);
/// That warning, cut down to how the load ended. There must be one.
const std::string& cut_to_end_of_load(Result& result);

/// The time between two alarms.
std::int64_t period_of(const RunPlan& plan);

}  // namespace bc635::cli
