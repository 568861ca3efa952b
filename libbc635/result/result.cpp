#include <bc635/result.hpp>

#include <algorithm>

#include "libbc635/base/output_file.hpp"
#include "libbc635/result/conditions.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635 {

void Result::merge(const Result& later) {
    constexpr std::size_t kMostEvents = 256;
    constexpr std::size_t kMostWarnings = 64;

    for (const Series& part : later.series) {
        const auto twin = std::ranges::find_if(series, [&](const Series& own) {
            return own.cpu == part.cpu && own.stage == part.stage && own.name == part.name && own.thread == part.thread;
        });
        if (twin == series.end()) {
            series.push_back(part);
        } else {
            twin->merge(part);
        }
    }
    complete = complete && later.complete;
    if (!started_unix_ns) {
        started_unix_ns = later.started_unix_ns;
    }
    if (later.duration_ns) {
        duration_ns = duration_ns.value_or(0) + *later.duration_ns;
    }
    merge_conditions(conditions, later.conditions);
    const Value misses = figures[kDeadlineMisses];
    figures.update(later.figures);
    if (const Value& more = later.figures[kDeadlineMisses]; misses.is_integer() && more.is_integer()) {
        figures.set(kDeadlineMisses, static_cast<std::uint64_t>(misses.as_integer()) + more.as_integer());
    }
    spikes.merge(later.spikes);
    for (const std::string& warning : later.warnings) {
        if (warnings.size() < kMostWarnings && std::ranges::find(warnings, warning) == warnings.end()) {
            warnings.push_back(warning);
        }
    }
    events.insert(events.end(), later.events.begin(), later.events.end());
    if (events.size() > kMostEvents) {
        events.erase(events.begin(), events.end() - kMostEvents);
    }
}

void save_result(const Result& result, const std::filesystem::path& path) {
    OutputFile(path, OutputFile::Old::kDrop).write(to_indented_json(to_value(result)));
}

}  // namespace bc635
