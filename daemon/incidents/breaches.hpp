#pragma once

#include <bc635/result.hpp>

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "analysis/judge/limit.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::daemon {

struct IncidentOptions {
    std::vector<GateLimit> limits;
    std::int64_t window_ns = kMinute;
    std::string command;  ///< For /bin/sh; empty for none.
};

/// One moment on two clocks. Lengths come from the first, which never steps.
struct Instant {
    std::int64_t steady_ns = 0;
    std::int64_t unix_ns = 0;
};

/// One look at a measurement.
struct Observation {
    const Result& part;
    const Result& overdue;  ///< The stalls in progress, which later parts will hold in full.
    const Value& status;    ///< Its `state` and `card`.
    Instant now;
};

/// Something that was wrong at one look.
struct Breach {
    std::string kind;
    std::string summary;
    std::int64_t start_unix_ns = 0;
    Instant end;
    std::string limit;  ///< As the user wrote it.
    std::optional<int> cpu;
    std::optional<std::int64_t> max_ns;
    std::vector<Spike> spikes;
    std::string why_no_cause;   ///< What to say if the spikes name none.
    bool is_under_way = false;  ///< A stall that had not ended.
};

/// Finds what is wrong with one measurement. It does no I/O and reads no clock.
class BreachFinder {
public:
    /// Far beyond what a busy machine does in passing.
    static constexpr std::int64_t kStallNs = 250 * kMillisecond;

    std::vector<Breach> look(const Observation& seen, const IncidentOptions& options);
    /// A warning for each percentile that a whole window has too few alarms for.
    std::vector<std::string> unjudged(const IncidentOptions& options) const;

private:
    /// A tenth of the window, or one part if that is longer.
    struct Slot {
        Instant start;
        Instant end;
        Result sum;
    };

    void find_card_trouble(const Observation& seen, std::vector<Breach>& found);
    void find_late_samples(const Observation& seen, const std::string& kind, const GateLimit& limit,
                           std::vector<Breach>& found) const;
    void advance_window(const Observation& seen, std::int64_t window_ns);
    void judge_window(const Observation& seen, const IncidentOptions& options, std::vector<Breach>& found) const;

    std::int64_t period_ns_ = 0;
    std::deque<Slot> slots_;
    std::int64_t next_judging_ns_ = 0;
    std::vector<Spike> earlier_spikes_;  ///< Of the last part: a spike can come one part ahead of its sample.
    bool was_locked_ = false;
};

}  // namespace bc635::daemon
