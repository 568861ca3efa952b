#include <memory>

#include "cli/commands/probe.hpp"
#include "engine/probes/switch.hpp"
#include "libbc635/base/size.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

Probe switch_probe() {
    using Text = std::string_view;
    const auto ring = std::make_shared<SwitchOptions>();
    return {
        .name = "switch",
        .help = "The cost of a context switch by yield, futex and pipe",
        .default_duration_ns = 3 * kSecond,
        .settings = {{"tasks", "N", "How many tasks take turns, from 2 to 256; 2 by default",
                      [ring](Text text) { ring->tasks = static_cast<int>(parse_integer(text, 2, kMostSwitchTasks)); }},
                     switch_setting("processes", "Switch between processes, not threads", ring->processes),
                     {"working-set", "SIZE", "The memory that each task writes to in each turn, up to 64M",
                      [ring](Text text) { ring->working_set_bytes = parse_size(text, 0, kLargestWorkingSet); }}},
        .run = [ring](const ProbeOptions& options, ProbeWatch& watch) { return probe_switch(options, *ring, watch); }};
}

}  // namespace bc635::cli
