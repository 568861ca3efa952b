#pragma once

#include <bc635/result.hpp>

#include <functional>
#include <string>
#include <vector>

#include "engine/measure/options.hpp"
#include "engine/options/setting.hpp"

namespace bc635::cli {

/// --stop-at and --trace-mark. They write to `options`, which must outlive them.
std::vector<Setting> stop_at_settings(MeasureOptions& options);
/// Before the run: lowers the spike threshold to --stop-at. Throws Error if the flags cannot work.
void prepare_stop_at(MeasureOptions& options);
/// Saves the trace in the current folder, and says in the result why the run ended and where that file is.
void save_stopped_trace(const MeasureOptions& options, Result& result, const std::function<std::string()>& trace);

}  // namespace bc635::cli
