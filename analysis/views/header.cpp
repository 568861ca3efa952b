#include "analysis/views/header.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/views/figures.hpp"
#include "analysis/views/spike_text.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/formats/own_marks.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/pooling.hpp"

namespace bc635 {
namespace {

std::string describe_origin(const Result& result) {
    if (result.source == "import" || result.source.empty()) {
        return result.source.empty() ? "from an unknown source" : "from an imported file";
    }
    if (result.kind == "noise" || result.kind == "switch") {
        return "probe on the host";  // They take no alarms.
    }
    return condition::kAlarm(result.conditions) == "timer" ? "from the host's timer interrupt"
                                                           : "from source " + printable(result.source);
}

/// Nobody needs the microseconds of a run's length.
std::int64_t rounded_length(std::int64_t ns) {
    const std::int64_t unit = ns >= kHour ? 6 * kMinute : ns >= kMinute ? kSecond : ns >= kSecond ? kSecond / 10 : 1;
    return (ns + unit / 2) / unit * unit;
}

std::string known_members(const Value& object, std::size_t width) {
    std::vector<std::string> items;
    for (const auto& [key, value] : flatten(object)) {
        const Condition* declared = find_condition(key);
        if (!value.is_null() && (declared == nullptr || to_json(value) != declared->usual)) {
            items.push_back(condition_name(key) + " " + condition_text(key, value));
        }
    }
    return wrap_list(items, width);
}

std::string format_events(const std::vector<Event>& events) {
    constexpr std::size_t kMostListed = 8;
    const std::size_t left_out = events.size() - std::min(events.size(), kMostListed);
    std::string text = left_out > 0 ? fmt::format("event: {} earlier ones are listed by --json\n", left_out) : "";
    for (const Event& event : std::span(events).subspan(left_out)) {
        text += fmt::format("event: {} {}{}\n", format_time(event.unix_ns), condition_name(event.kind),
                            event.amount_ns ? " of " + format_duration(*event.amount_ns) : "");
    }
    return text;
}

}  // namespace

std::string describe_run(const Result& result) {
    std::string text = result.label.empty() ? "" : printable(result.label) + ": ";
    text += printable(result.kind) + " " + describe_origin(result);
    if (result.started_unix_ns) {
        text += ", " + format_time(*result.started_unix_ns);
    }
    if (result.duration_ns) {
        text += ", for " + format_duration(rounded_length(*result.duration_ns));
    }
    return text;
}

std::string simulated_notice(const Result& result) {
    return result.simulated.value_or(false)
               ? fmt::format("{}: the card is a model, so these figures are not a real card's.\n", kSimulatedMark)
               : "";
}

std::string incomplete_notice(const Result& result) {
    return result.complete ? "" : fmt::format("{} less was measured than was asked for.\n", kIncompleteMark);
}

std::vector<std::string> series_warnings(const Series& series, const Result& result) {
    std::vector<std::string> warnings;
    const std::string due = series.is_counted() ? format_count(series.count() + series.missed) : "its";
    if (const std::uint64_t passed_over = series.missed_histogram.count(); passed_over > 0) {
        warnings.push_back(fmt::format("stalls missed {} of {} alarms; the percentiles count each at its own lateness",
                                       format_count(passed_over), due));
    }
    if (const std::uint64_t lost = lost_alarms(series); lost > 0) {
        warnings.push_back(fmt::format("{} of {} {} were missed with unknown latency, and are in no percentile",
                                       format_count(lost), due, counted_things(result)));
    }
    if (series.early > 0) {
        warnings.push_back(fmt::format("{} of {} {} came before they were due, so the due times are in doubt",
                                       format_count(series.early), due, counted_things(result)));
    }
    if (series.count() > 0) {
        const Bucket& last = series.histogram.buckets().back();
        if (last.high_ns == kUnbounded) {
            warnings.push_back(fmt::format("{} of {} samples overflowed at {}; percentiles among them are lower bounds",
                                           format_count(last.count), format_count(series.count()),
                                           format_edge(last.low_ns)));
        }
        if (series.max_ns && *series.max_ns < last.low_ns) {
            warnings.push_back(
                fmt::format("the stated maximum is below the last row, at {}", format_edge(last.low_ns)));
        }
    }
    return warnings;
}

std::vector<std::string> run_warnings(const Result& result) {
    std::vector<std::string> warnings = result.warnings;
    if (result.source != "host") {
        return warnings;
    }
    std::map<std::string, std::uint64_t> due;
    std::vector<std::string> unrecorded;
    for (const Series& series : result.series) {
        due[series.stage] += series.count() + series.missed;
        // A suspension of a short run leaves one or two.
        if (series.stage == "irq" &&
            series.overruns > std::max<std::uint64_t>((series.count() + series.missed) / 100, 2)) {
            unrecorded.push_back(std::to_string(series.cpu.value_or(0)));
        }
    }
    for (const char* stage : {"irq", "thread"}) {
        if (due.contains(stage) && due[stage] < due["user"]) {
            warnings.push_back(
                fmt::format("{} of {} alarms have no stage {}, since the sampler was not asleep when they were due",
                            format_count(due["user"] - due[stage]), format_count(due["user"]), stage));
        }
    }
    if (!unrecorded.empty()) {
        warnings.push_back(fmt::format(
            "the stage irq has no record of over 1% of the alarms on CPU {}. If their timers expire on another CPU, as "
            "with nohz_full, run: sysctl kernel.timer_migration=0",
            join(unrecorded, ",")));
    }
    return warnings;
}

std::string format_header(const Result& result, std::size_t width) {
    std::string text = describe_run(result) + '\n' + simulated_notice(result) + incomplete_notice(result) +
                       known_members(result.conditions, width);
    for (const std::string& warning : run_warnings(result)) {
        text += fmt::format("warning: {}\n", printable(warning));
    }
    return text + format_events(result.events) + spike_headline(result);
}

}  // namespace bc635
