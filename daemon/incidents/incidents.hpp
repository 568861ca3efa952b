#pragma once

#include <list>
#include <map>
#include <string>

#include "daemon/history/history.hpp"
#include "daemon/incidents/incident_command.hpp"
#include "daemon/incidents/open_incidents.hpp"
#include "daemon/measuring/part_source.hpp"

namespace bc635::daemon {

/// Judges every measurement's parts. An incident goes to the history first, and then to the log and the command.
class Incidents final : public Service {
public:
    Incidents(const Facilities& facilities, History& history, IncidentOptions options);
    /// The history writes for the last time after the services have stopped, and a command may follow from that.
    // NOLINTNEXTLINE(bugprone-exception-escape): Asio's timers declare an error that cancelling never has.
    ~Incidents() override { command_.finish(); }

    void judge(PartSource& measuring, const Result& part);
    void reconfigure(const IncidentOptions& options) { options_ = options; }

    void add_status(Value& status) override;
    void stop() override;

private:
    struct Watched {
        BreachFinder finder;
        OpenIncidents open;
        bool simulated = false;
        std::string label;
        int ticks_without_part = 0;
    };
    struct Unannounced {
        std::uint64_t number = 0;
        Incident incident;
        int ticks = 0;
    };

    static Incident incident_of(const std::string& name, const Watched& watched, const Episode& episode);
    void record(const std::string& name, const std::vector<EpisodeChange>& changes);
    void announce(std::uint64_t number, const std::string& why_not_kept);
    void run_command(const Incident& incident);
    void tick();

    History& history_;
    IncidentOptions options_;
    std::map<std::string, Watched> watched_;
    std::map<std::pair<std::string, std::string>, std::int64_t> totals_;  ///< By measurement and kind.
    std::list<Unannounced> unannounced_;
    std::uint64_t last_number_ = 0;
    IncidentCommand command_;
    Timer ticking_;
};

}  // namespace bc635::daemon
