#include "daemon/metrics/metric_totals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "daemon/metrics/metrics_page.hpp"
#include "libbc635/base/lists.hpp"
#include "libbc635/result/result_format.hpp"

namespace bc635::daemon {
namespace {

/// One measurement.
struct Measured {
    std::string labels;  ///< None if it has no name.
    const Value& status;
    const MetricTotals& totals;

    bool simulated() const { return status["simulated"] == Value(true); }
    bool is_loop() const { return text_or_nothing(status["source"]) == kLoopSource; }
    /// A loop that has ended is not expected to give samples.
    bool is_expected() const {
        return !is_loop() || (!status["program_pid"].is_null() && text_or_nothing(status["state"]) != "waiting");
    }
};

using LabelledSeries = std::vector<std::pair<std::string, const SeriesTotals*>>;

LabelledSeries labelled_series(const std::vector<Measured>& measurements) {
    LabelledSeries all;
    for (const Measured& one : measurements) {
        for (const auto& [key, series] : one.totals.series) {
            const auto& [source, simulated, stage, cpu] = key;
            const std::string origin = with_simulated(label(one.labels, "source", source), simulated);
            all.emplace_back(label(label(origin, "stage", stage), "cpu", cpu < 0 ? "" : std::to_string(cpu)), &series);
        }
    }
    return all;
}

void write_histograms(MetricsPage& page, const LabelledSeries& all) {
    for (const auto& [labels, series] : all) {
        std::uint64_t below = 0;
        for (std::size_t i = 0; i < kMetricEdgesNs.size(); ++i) {
            // Our buckets leave out their high edge and `le` includes it; samples are whole nanoseconds.
            below += series->between_edges[i];
            page.sample(fmt::format("{},le=\"{}\"", labels, in_seconds(kMetricEdgesNs[i] - 1)), below, "_bucket");
        }
        page.sample(label(labels, "le", "+Inf"), series->samples + series->missed, "_bucket");
        page.sample(labels, in_seconds(series->sum_ns), "_sum");
        page.sample(labels, series->samples + series->missed, "_count");
    }
}

void write_latencies(MetricsPage& page, const LabelledSeries& all, std::int64_t time_ns) {
    page.family("histogram", "latency_seconds",
                "Every alarm that was due. A missed one counts at its own lateness, or in +Inf if that is unknown.");
    write_histograms(page, all);
    page.gauge("latency_max_seconds", "The worst sample since the daemon started.");
    for (const auto& [labels, series] : all) {
        if (const auto max_ns = std::max(series->max_ns, series->overdue_ns)) {
            page.sample(labels, in_seconds(*max_ns));
        }
    }
    page.gauge("latency_recent_max_seconds", "The worst sample of the last two minutes.");
    for (const auto& [labels, series] : all) {
        if (const auto max_ns = std::max(series->recent_max.at(time_ns), series->overdue_ns)) {
            page.sample(labels, in_seconds(*max_ns));
        }
    }
}

void write_alarm_counts(MetricsPage& page, const LabelledSeries& all) {
    page.counter("samples_total", "Alarms that were served.");
    page.samples(all, &SeriesTotals::samples);
    page.counter("early_samples_total", "Samples that came before their due time.");
    page.samples(all, &SeriesTotals::early);
    page.counter("spurious_wakeups_total", "Wake-ups without an alarm.");
    page.samples(all, &SeriesTotals::spurious);
    page.counter("missed_alarms_total", "Alarms that gave no sample.");
    for (const auto& [labels, series] : all) {
        page.sample(label(labels, "reason", "stall"), series->stalled);
        page.sample(label(labels, "reason", "unarmed"), series->unarmed);
        page.sample(label(labels, "reason", "overrun"), series->overruns);
        page.sample(label(labels, "reason", "fault"),
                    series->missed - series->stalled - series->unarmed - series->overruns);
    }
}

void write_loops(MetricsPage& page, const std::vector<Measured>& measurements) {
    std::vector<std::pair<std::string, const Measured*>> loops;
    LabelledSeries runtimes;
    for (const Measured& one : measurements) {
        if (one.is_loop()) {
            loops.emplace_back(one.labels, &one);
            runtimes.emplace_back(one.labels, &one.totals.runtime);
        }
    }
    page.gauge("loop_open", "1 while a program has this loop open.");
    page.samples(loops, [](const Measured* one) { return one->status["program_pid"].is_null() ? 0 : 1; });
    page.counter("loop_deadline_misses_total", "Cycles whose work ended after their deadline.");
    page.samples(loops, [](const Measured* one) { return one->totals.deadline_misses; });
    page.family("histogram", "loop_runtime_seconds", "The time from each wake-up to the end of its work.");
    write_histograms(page, runtimes);
}

void write_spikes(MetricsPage& page, const std::vector<Measured>& measurements) {
    std::vector<std::pair<std::string, const MetricTotals::SpikeCounts*>> all;
    for (const Measured& one : measurements) {
        for (const auto& [key, counts] : one.totals.spikes) {
            all.emplace_back(label(with_simulated(one.labels, key.first), "kind", key.second), &counts);
        }
    }
    page.counter("spikes_total", "Samples above the spike threshold, by the kind of their largest cause.");
    page.samples(all, &MetricTotals::SpikeCounts::all);
    page.counter("culprit_spikes_total", "The same spikes, by the name of that cause.");
    for (const auto& [labels, counts] : all) {
        for (const auto& [name, spikes] : counts->by_name) {
            page.sample(label(labels, "name", name), spikes);
        }
    }
}

void write_daemon(MetricsPage& page, const Value& status, const std::vector<Measured>& all) {
    page.gauge("uptime_seconds", "The time since the daemon started.");
    page.sample("", in_seconds(integer_or_zero(status["uptime_ns"])));
    page.gauge("warnings", "How many warnings bc635ctl status shows.");
    page.sample("", status["warnings"].items().size());
    page.gauge("info", "Always 1. The labels say what is running.");
    for (const Measured& one : all) {
        const std::string version = label(one.labels, "version", text_or_nothing(status["version"]));
        const std::string origin =
            with_simulated(label(version, "source", text_or_nothing(one.status["source"])), one.simulated());
        page.sample(label(origin, "label", text_or_nothing(one.status["label"])), 1);
    }
    const auto for_each = [&](std::string_view name, std::string_view help, double (*value)(const Value& status)) {
        page.gauge(name, help);
        for (const Measured& one : all) {
            if (one.is_expected() || name == "checkpoint_failing") {
                page.sample(one.labels, value(one.status));
            }
        }
    };
    for_each("period_seconds", "The time between alarms.",
             [](const Value& own) { return in_seconds(integer_or_zero(own["period_ns"])); });
    for_each("measuring", "0 while the card has a fault, a sampler is stalled, or it could not start.",
             [](const Value& own) { return text_or_nothing(own["state"]) == "measuring" ? 1.0 : 0.0; });
    for_each("checkpoint_failing", "1 while the live result cannot be written to disk.",
             [](const Value& own) { return own["checkpoint"]["error"].is_null() ? 0.0 : 1.0; });
    page.gauge("condition_denied", "1 if the samplers asked for this condition and did not get it.");
    for (const Measured& one : all) {
        for (const char* condition : {"priority", "memory_lock", "idle_limit", "stages", "tracing"}) {
            page.flag(label(one.labels, "condition", condition),
                      std::ranges::count(one.status["denied"].items(), Value(condition)) > 0);
        }
    }
}

/// Every kind starts at 0, so that its first incident shows as a rise.
void write_incidents(MetricsPage& page, const Value& incidents, const std::vector<Measured>& all) {
    const auto write = [&](const Value& list) {
        const auto sample = [&](const std::string& labels, std::string_view name, std::string_view kind) {
            std::int64_t sum = 0;
            for (const Value& entry : list.items()) {
                if (text_or_nothing(entry["kind"]) == kind &&
                    (kind == "crash" || text_or_nothing(entry["measurement"]) == name)) {
                    sum += entry["count"].is_null() ? 1 : integer_or_zero(entry["count"]);
                }
            }
            page.sample(label(labels, "kind", kind), sum);
        };
        for (const Measured& one : all) {
            for (const char* kind : {"limit", "stall", "card_fault", "lock_lost"}) {
                sample(with_simulated(one.labels, one.simulated()), text_or_nothing(one.status["name"]), kind);
            }
        }
        sample("", "", "crash");
    };
    page.gauge("incident_open", "1 while an incident of this kind is open.");
    write(incidents["open"]);
    page.counter("incidents_total", "Incidents that have opened. A crash counts at the start that follows it.");
    write(incidents["totals"]);
    page.counter("incident_command_failures_total", "Times that on_incident failed, was killed or was not run.");
    page.sample("", integer_or_zero(incidents["command_failures"]));
}

void write_cards(MetricsPage& page, const std::vector<Measured>& all) {
    std::vector<std::pair<std::string, const Value*>> cards;
    for (const Measured& one : all) {
        if (one.status["card"].is_object()) {
            cards.emplace_back(with_simulated(one.labels, one.simulated()), &one.status["card"]);
        }
    }
    page.gauge("card_locked", "1 while the card is locked to its reference.");
    page.samples(cards, [](const Value* card) { return (*card)["locked"] == Value(true) ? 1 : 0; });
    page.counter("card_faults_total", "Times that the card was gone or silent, or its alarm was faulty.");
    page.samples(cards, [](const Value* card) { return integer_or_zero((*card)["faults"]); });
}

void write_clock(MetricsPage& page, const Value& clock, bool simulated) {
    if (clock.is_object()) {
        const std::string labels = label(with_simulated("", simulated), "clock", text_or_nothing(clock["source"]));
        page.gauge("clock_status", "1 for the status of the time that applications get.");
        for (const char* name : {"locked", "holdover", "unsynchronised", "stale", "unknown"}) {
            page.flag(label(labels, "status", name), text_or_nothing(clock["status"]) == name);
        }
        page.gauge("clock_error_seconds", "That time's error bound, against its source's own clock.");
        page.sample(labels, bound_in_seconds(clock["error_ns"]));
        page.gauge("clock_utc_error_seconds", "That time's error bound against UTC; +Inf if it is unknown.");
        page.sample(labels, bound_in_seconds(clock["utc_error_ns"]));
        page.counter("clock_steps_total", "Times that it has jumped.");
        page.sample(labels, integer_or_zero(clock["step_count"]));
    }
}

void write_captures(MetricsPage& page, const Value::Object& by_name) {
    const auto captures =
        mapped(by_name, [](const auto& one) { return std::pair(label("capture", one.first), &one.second); });
    const auto total = [](std::string_view key) {
        return [key](const Value* one) {
            return integer_or_zero((*one)[key]) + integer_or_zero((*one)["before_reload"][key]);
        };
    };
    page.gauge("capture_running", "0 while the interface is down or the file cannot be written.");
    page.samples(captures, [](const Value* one) { return text_or_nothing((*one)["state"]) == "capturing" ? 1 : 0; });
    page.counter("capture_written_packets_total", "Packets that reached a file.");
    page.samples(captures, total("written"));
    page.counter("capture_dropped_packets_total", "Packets that passed the filter and reached no file.");
    for (const auto& [labels, capture] : captures) {
        page.sample(label(labels, "reason", "kernel"), total("dropped_by_kernel")(capture));
        page.sample(label(labels, "reason", "disk"), total("unwritten")(capture));
    }
    page.counter("capture_interface_dropped_packets_total", "Packets that the interface lost before the filter.");
    page.samples(captures, total("dropped_by_interface"));
    page.counter("capture_deleted_packets_total", "Packets in the files that disk_cap has deleted.");
    page.samples(captures, total("deleted_packets"));
}

}  // namespace

std::string metrics_text(const std::vector<const MetricTotals*>& totals, const Value& status, std::int64_t time_ns) {
    std::vector<Measured> all;
    bool clock_is_simulated = false;
    for (const MetricTotals* one : totals) {
        const Value& own = status["measurements"].is_null() ? status : status["measurements"].items().at(all.size());
        all.push_back({own["name"].is_null() ? "" : label("measurement", text_or_nothing(own["name"])), own, *one});
        clock_is_simulated |= own["name"] == status["clock_measurement"] && all.back().simulated();
    }
    MetricsPage page;
    const LabelledSeries series = labelled_series(all);
    write_daemon(page, status, all);
    write_latencies(page, series, time_ns);
    write_alarm_counts(page, series);
    write_loops(page, all);
    write_spikes(page, all);
    write_incidents(page, status["incidents"], all);
    write_cards(page, all);
    write_clock(page, status["clock"], clock_is_simulated);
    write_time_quality(page, status);
    write_captures(page, status["captures"].members());
    return page.take();
}

}  // namespace bc635::daemon
