#pragma once

#include <memory>

#include "driver/card/transport.hpp"
#include "driver/transport/sim_script.hpp"

namespace bc635 {

struct SimFaults {
    std::string neighbour;
    std::vector<std::string> events;
    bool wait_for_sampler = false;  ///< Their times count from the sampler's start, and not from the opening.
};

/// The card model in this process, with CLOCK_REALTIME as its reference. Its interrupt is this machine's timer.
std::unique_ptr<Transport> open_sim_transport(const model::Options& options, const SimFaults& faults = {});

}  // namespace bc635
