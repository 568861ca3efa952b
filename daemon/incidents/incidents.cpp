#include "daemon/incidents/incidents.hpp"

#include <algorithm>

#include "daemon/service/names.hpp"
#include "engine/history/query.hpp"
#include "libbc635/base/lists.hpp"

namespace bc635::daemon {
namespace {

/// In ticks of a second, which do not catch up after the whole process was held up.
constexpr int kTicksUntilUnmeasured = 3;
constexpr int kTicksToWaitForDisk = 5;

std::string fact_text(const Value& value) {
    if (value.is_array()) {
        return join(mapped(value.items(), fact_text), ",");
    }
    return value.is_string() ? printable(value.as_string()) : value.is_null() ? "" : to_json(value);
}

std::vector<std::string> facts_of(const Incident& incident) {
    const Value whole = to_value(incident);
    const Value& details = incident.details;
    std::vector<std::string> facts{"BC635_INCIDENT_JSON=" + to_json(whole)};
    for (const auto& [name, value] : Value::Object{{"KIND", incident.kind},
                                                   {"MEASUREMENT", incident.measurement},
                                                   {"START", whole["start"]},
                                                   {"MAX_NS", incident.max_ns},
                                                   {"SUMMARY", details["summary"]},
                                                   {"LIMITS", details["limits"]},
                                                   {"CPUS", details["cpus"]},
                                                   {"CAUSE", details["cause"]},
                                                   {"SIMULATED", details["simulated"]}}) {
        facts.push_back(fmt::format("BC635_INCIDENT_{}={}", name, fact_text(value)));
    }
    return facts;
}

}  // namespace

Incidents::Incidents(const Facilities& facilities, History& history, IncidentOptions options)
    : history_(history), options_(std::move(options)), command_(facilities.loop), ticking_(facilities.loop) {
    history.on_crash([this](const Incident& crash) {
        ++totals_[{crash.measurement, crash.kind}];
        run_command(crash);
    });
    ticking_.every(kSecond, [this] { tick(); });
}

void Incidents::judge(PartSource& measuring, const Result& part) {
    Watched& watched = watched_[measuring.name()];
    watched.simulated = part.simulated.value_or(false);
    watched.label = part.label;
    watched.ticks_without_part = 0;
    Value status;
    measuring.add_status(status);
    const Instant now{now_ns(CLOCK_MONOTONIC), now_ns(CLOCK_REALTIME)};
    const std::vector<Breach> breaches = watched.finder.look({part, measuring.overdue(), status, now}, options_);
    record(measuring.name(), watched.open.advance(breaches, now.steady_ns, options_.window_ns));
}

Incident Incidents::incident_of(const std::string& name, const Watched& watched, const Episode& episode) {
    Value details = episode.details();
    details.set("summary", (watched.simulated ? "simulated: " : "") + episode.summary())
        .set("simulated", watched.simulated)
        .set("label", watched.label);
    return {name, episode.worst.kind, episode.worst.start_unix_ns, std::nullopt, episode.worst.max_ns, details};
}

void Incidents::record(const std::string& name, const std::vector<EpisodeChange>& changes) {
    for (const auto& [step, episode] : changes) {
        Incident incident = incident_of(name, watched_.at(name), episode);
        if (step == EpisodeChange::Step::kWentOn) {
            history_.record(incident);
            continue;
        }
        if (step == EpisodeChange::Step::kClosed) {
            incident.end_ns = episode.worst.end.unix_ns;
        } else {
            ++totals_[{name, incident.kind}];
        }
        unannounced_.push_back({++last_number_, incident});
        history_.record(incident, [this, number = last_number_] { announce(number, history_.why_not_written()); });
    }
}

void Incidents::announce(std::uint64_t number, const std::string& why_not_kept) {
    const auto found = std::ranges::find(unannounced_, number, &Unannounced::number);
    if (found == unannounced_.end()) {
        return;  // The disk took too long.
    }
    const Incident incident = std::move(found->incident);
    unannounced_.erase(found);
    const std::string line =
        fmt::format("incident {}: {} since {}: {}{}", incident.end_ns ? "closed" : "opened", incident.kind,
                    format_precise_time(incident.start_ns), incident.details["summary"].as_string(),
                    why_not_kept.empty() ? "" : "; this is not in the history: " + why_not_kept);
    log_line(incident.end_ns ? LogLevel::kInfo : LogLevel::kWarning, about(incident.measurement, line));
    if (!incident.end_ns) {
        run_command(incident);
    }
}

void Incidents::run_command(const Incident& incident) {
    if (!options_.command.empty()) {
        command_.run(options_.command, facts_of(incident));
    }
}

void Incidents::tick() {
    // A measurement that a reload has removed sends no more parts.
    for (auto& [name, watched] : watched_) {
        if (watched.ticks_without_part++ >= kTicksUntilUnmeasured) {
            record(name, watched.open.close_all());
        }
    }
    std::erase_if(watched_, [](const auto& one) { return one.second.ticks_without_part > kTicksUntilUnmeasured; });
    // A disk that hangs must not keep the operator from being told.
    std::ranges::for_each(unannounced_, [](Unannounced& one) { ++one.ticks; });
    while (!unannounced_.empty() && unannounced_.front().ticks > kTicksToWaitForDisk) {
        announce(unannounced_.front().number, fmt::format("the disk has not taken it in {}s", kTicksToWaitForDisk));
    }
}

void Incidents::add_status(Value& status) {
    Value::Array open;
    for (const auto& [name, watched] : watched_) {
        for (const Episode& episode : watched.open.list()) {
            open.push_back(to_value(incident_of(name, watched, episode)));
        }
        for (const std::string& warning : watched.finder.unjudged(options_)) {
            add_warning(status, about(name, warning));
        }
    }
    Value::Array totals;
    for (const auto& [key, count] : totals_) {
        totals.emplace_back(Value::Object{{"measurement", key.first}, {"kind", key.second}, {"count", count}});
    }
    status.set("incidents", Value::Object{{"limits", mapped(options_.limits, &GateLimit::text)},
                                          {"limit_window_ns", options_.window_ns},
                                          {"command_failures", command_.failures()},
                                          {"open", open},
                                          {"totals", totals}});
}

void Incidents::stop() {
    ticking_.cancel();
    for (auto& [name, watched] : watched_) {
        record(name, watched.open.close_all());
    }
}

}  // namespace bc635::daemon
