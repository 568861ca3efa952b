// The sources that exist. Calls throw Error.
#pragma once

#include "engine/sources/source_type.hpp"

namespace bc635 {

/// Defined in sources/list.cpp, which only the programs link. Each `main` registers it, before anything else.
SourceTypes list_sources();
void register_sources(SourceTypes types);
const SourceTypes& source_types();

/// The source that the options name or that `auto` finds here, once its traits allow those options.
const SourceType& choose_source(const MeasureOptions& options, const SystemRoots& roots = {});
/// Refuses options that could work on no machine. It does not look at this one.
void check_source_options(const MeasureOptions& options);
/// The period of a named source that has only one.
std::optional<std::int64_t> only_period(const MeasureOptions& options);
std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options, const SystemRoots& roots = {});

/// Each writes to `options`, which must outlive it. --source, with a choice of `auto` and these:
Setting source_setting(MeasureOptions& options, std::string_view help, std::vector<std::string> names);
/// --source, --device and the sources' own flags.
std::vector<Setting> source_settings(MeasureOptions& options, std::string_view help = "Where alarms come from");
/// Those, and the other measuring flags.
std::vector<Setting> measure_settings(MeasureOptions& options);

}  // namespace bc635
