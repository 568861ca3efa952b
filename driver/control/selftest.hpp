// Checks on a card what the documents leave open, for its owner to send in.
#pragma once

#include <bc635/value.hpp>

#include <functional>
#include <memory>
#include <string>

#include "driver/control/time_report.hpp"
#include "driver/pci/discovery.hpp"

namespace bc635 {

struct SelftestHost {
    /// Called again, once the card is closed, to see what opening does to it.
    std::function<std::unique_ptr<Transport>()> open;
    /// Called with each check's name before it runs. False skips it and the rest.
    std::function<bool(const std::string&)> proceed = [](const std::string&) { return true; };
    WallClock wall = host_wall_ns;
    /// Called while the card is open, if it can be. Empty if it is on no bus.
    std::function<PciCard()> probe;
    Value machine;  ///< Goes into the report as it is.
};

/// Pulses the strobe and the periodic output, and puts back all that it changes. The report has `passed`,
/// `interrupted` and `checks`, each with a `name`, a `detail` and a `verdict`: "pass", "fail", "note" or "skip".
/// Its `model` is null if the card could not be opened. Throws Error only for bad input.
Value run_selftest(const SelftestHost& host);

}  // namespace bc635
