#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "daemon/incidents/breaches.hpp"

namespace bc635::daemon {

/// Breaches of one kind with no calm between them.
struct Episode {
    Breach worst;  ///< With the times of them all, and their worst spikes.
    std::set<std::string> limits;
    std::set<int> cpus;

    /// "task hog": the largest cause of the worst sample.
    std::optional<std::string> cause() const;
    /// For people: the worst breach, and its cause or why there is none.
    std::string summary() const;
    Value details() const;
};

struct EpisodeChange {
    enum class Step { kOpened, kWentOn, kClosed };

    Step step;
    Episode episode;
};

/// Makes one incident of a storm: a measurement has at most one of each kind open. It does no I/O and reads no clock.
class OpenIncidents {
public:
    static constexpr std::size_t kSpikesKept = 10;

    /// Returns what must be recorded. One that goes on is among them soon after it gets worse, and else seldom.
    std::vector<EpisodeChange> advance(const std::vector<Breach>& breaches, std::int64_t steady_ns,
                                       std::int64_t calm_ns);
    std::vector<EpisodeChange> close_all();
    std::vector<Episode> list() const;

private:
    struct Entry {
        Episode episode;
        std::optional<std::int64_t> recorded_ns;
        std::optional<std::int64_t> record_again_ns;
    };

    std::map<std::string, Entry> by_kind_;
};

}  // namespace bc635::daemon
