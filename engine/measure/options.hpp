#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/measure/thread_plan.hpp"

namespace bc635 {

/// What to measure, for both `bc635d` and `bc635ctl measure`.
struct MeasureOptions {
    std::string source = "auto";
    std::string device;                     ///< As the source spells it; empty for its only one.
    std::string alarm = "auto";             ///< auto, heartbeat, strobe or pps
    std::optional<std::int64_t> period_ns;  ///< If unset: 1PPS on a card, 10 ms on the host.
    std::optional<std::int64_t> phase_ns;   ///< Alarms are due where the time since 1970, modulo the period, is this.
    std::vector<int> cpus;                  ///< If empty, chosen by `choose_cpus`.
    int priority = 80;                      ///< SCHED_FIFO; 0 for an ordinary thread.
    /// The wake-up time that idle states may have; unset leaves them alone.
    std::optional<std::int64_t> idle_limit_ns;
    std::optional<std::int64_t> spike_ns;  ///< Samples above it are logged and explained.
    bool stages = false;                   ///< Asks for the stages before `user`.
    ThreadPlan threads;
    std::string label;
    bool strict = false;
    /// The first sample above it ends the run, and stops the trace. It takes a `spike_ns` that is no higher.
    std::optional<std::int64_t> stop_at_ns;
    bool trace_mark = false;  ///< Writes each spike to the top-level trace.
    bool skip_isolated_cpus = false;
    bool may_lack_alarms = false;  ///< A source that has only a clock will do.
    std::int64_t sim_offset_ns = 0;
    double sim_drift_ppm = 0;
    std::string sim_neighbour;               ///< As for the flag; empty for none.
    std::vector<std::string> sim_events;     ///< As for the flag.
    std::int64_t reference_offset_ns = 0;    ///< How far the card's reference leads UTC, in whole seconds.
    bool reference_offset_given = false;     ///< Otherwise a source may work it out.
    std::vector<std::string> card_settings;  ///< NAME=VALUE, applied before the alarm is set up.

    bool names_source() const { return source != "auto"; }
    bool operator==(const MeasureOptions&) const = default;
};

}  // namespace bc635
