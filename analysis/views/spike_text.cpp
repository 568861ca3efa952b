#include "analysis/views/spike_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "analysis/views/figures.hpp"
#include "analysis/views/header.hpp"
#include "analysis/views/text_table.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"
#include "libbc635/result/condition_table.hpp"
#include "libbc635/result/spike_writer.hpp"

namespace bc635 {
namespace {

std::string culprit_title(const std::string& kind, const std::string& name) {
    return printable(kind + ": " + (name.empty() ? "others" : name));
}

/// To the microsecond, once that leaves three digits.
std::string spike_length(std::int64_t ns) {
    const std::int64_t unit = ns >= 100 * kMicrosecond ? kMicrosecond : 100;
    return format_duration((ns + unit / 2) / unit * unit);
}

std::string count_of_spikes(const Result& result) {
    const Value& threshold = result.conditions["spike_threshold_ns"];
    return format_count(result.spikes.count()) +
           (threshold.is_null() ? "" : " above " + condition_text("spike_threshold_ns", threshold));
}

std::string culprit_table(const SpikeLog& log, std::size_t most) {
    std::vector<TableRow> rows{{"spikes", "share", "own time", "worst", "largest cause"}};
    const auto all = static_cast<double>(std::max<std::uint64_t>(log.count(), 1));
    for (const Culprit& culprit : std::span(log.culprits).first(std::min(log.culprits.size(), most))) {
        rows.push_back(
            {format_count(culprit.spikes), format_decimal(100 * static_cast<double>(culprit.spikes) / all, 1) + "%",
             culprit.total_ns > 0 ? spike_length(culprit.total_ns) : "-",
             culprit.worst_ns > 0 ? spike_length(culprit.worst_ns) : "-", culprit_title(culprit.kind, culprit.name)});
    }
    return format_table(rows, "rrrrl");
}

/// A row for each cause, but for those under a twentieth of the spike.
std::string spike_table(const std::vector<Spike>& spikes) {
    std::vector<TableRow> rows{{"time", "CPU", "stage", "latency", "of which", "cause"}};
    for (const Spike& spike : spikes) {
        rows.push_back({format_precise_time(spike.unix_ns), spike.cpu ? std::to_string(*spike.cpu) : "-",
                        printable(spike.stage), spike_length(spike.latency_ns), "-", "-"});
        for (const Cause& cause : spike.causes) {
            if (&cause != &spike.causes.front()) {
                if (cause.duration_ns < spike.latency_ns / 20) {
                    break;
                }
                rows.emplace_back(rows.front().size());
            }
            rows.back()[4] = spike_length(cause.duration_ns);
            rows.back()[5] =
                culprit_title(cause.kind, cause.name) + (cause.pid ? fmt::format(" [{}]", *cause.pid) : "");
        }
    }
    return format_table(rows, "lrlrrl", 2);
}

bool logs_spikes(const Result& result) {
    return result.spikes.count() > 0 || condition::kSpikeThreshold(result.conditions);
}

}  // namespace

std::string spike_headline(const Result& result) {
    if (!logs_spikes(result)) {
        return "";
    }
    std::string text = "spikes: " + count_of_spikes(result);
    if (!result.spikes.culprits.empty()) {
        const Culprit& chief = result.spikes.culprits.front();
        text += fmt::format(", {} of them {}; 'bc635ctl spikes' lists them", format_count(chief.spikes),
                            chief.kind == "untraced" ? "untraced" : "from " + culprit_title(chief.kind, chief.name));
    }
    return text + '\n';
}

std::string format_spikes(const Result& result, std::size_t most_listed) {
    std::string text = describe_run(result) + '\n' + simulated_notice(result) + incomplete_notice(result);
    if (!logs_spikes(result)) {
        return text + "No spikes were logged. Give measure or bc635d a threshold, as in --spike 200us.\n";
    }
    if (const auto warning = no_causes_warning(result)) {
        text += fmt::format("warning: {}\n", printable(*warning));
    }
    text += fmt::format("spikes: {}\n", count_of_spikes(result));
    if (result.spikes.count() == 0) {
        return text;
    }
    return text + "\nCulprits\n" + culprit_table(result.spikes, most_listed) + "\nWorst\n" +
           spike_table(worst_spikes(result.spikes, most_listed)) + "\nLatest\n" +
           spike_table(latest_spikes(result.spikes, most_listed));
}

}  // namespace bc635
