#pragma once

#include <memory>

#include "driver/card/transport.hpp"
#include "driver/model/options.hpp"

namespace bc635 {

/// The card model in this process, with CLOCK_REALTIME as its reference. Its interrupt is this machine's timer.
std::unique_ptr<Transport> open_sim_transport(const model::Options& options);

}  // namespace bc635
