#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/options/setting.hpp"

namespace bc635 {

/// What to measure, for both `bc635d` and `bc635ctl measure`.
struct MeasureOptions {
    std::string source = "auto";
    std::string device;                     ///< A PCI address; empty for the only card.
    std::string alarm = "auto";             ///< auto, heartbeat, strobe or pps
    std::optional<std::int64_t> period_ns;  ///< If unset: 1PPS on a card, 10 ms on the host.
    std::optional<std::int64_t> phase_ns;   ///< Alarms are due where the time since 1970, modulo the period, is this.
    std::vector<int> cpus;                  ///< If empty, chosen by `choose_cpus`.
    int priority = 80;                      ///< SCHED_FIFO; 0 for an ordinary thread.
    /// The wake-up time that idle states may have; unset leaves them alone.
    std::optional<std::int64_t> idle_limit_ns;
    std::optional<std::int64_t> spike_ns;  ///< Samples above it are logged and explained.
    std::string label;
    bool strict = false;
    bool skip_isolated_cpus = false;
    std::int64_t sim_offset_ns = 0;
    double sim_drift_ppm = 0;
    std::vector<std::string> card_settings;  ///< NAME=VALUE, applied before the alarm is set up.

    bool operator==(const MeasureOptions&) const = default;
};

/// Reads "03:01.0" or "0000:03:01.0" into the second form. Throws Error.
std::string parse_pci_address(std::string_view text);

/// The measuring flags. They write to `options`, which must outlive them.
std::vector<Setting> measure_settings(MeasureOptions& options);

}  // namespace bc635
