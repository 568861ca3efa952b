#include <memory>

#include "cli/commands/probe.hpp"
#include "engine/probes/noise.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635::cli {

Probe noise_probe() {
    using Text = std::string_view;
    const auto noise = std::make_shared<NoiseOptions>();
    return {
        .name = "noise",
        .help = "The share of each CPU that a busy loop loses, and to whom",
        .default_duration_ns = 10 * kSecond,
        .settings = {{"threshold", "DURATION", "The shortest gap that counts, from 50ns to 1s; 500ns by default",
                      [noise](Text text) { noise->threshold_ns = parse_duration(text, 50, kSecond); }},
                     {"project-hz", "N", "Also work out the loss with this many ticks a second, up to 100000",
                      [noise](Text text) { noise->project_hz = static_cast<int>(parse_integer(text, 0, 100'000)); }},
                     switch_setting("no-trace", "Only count interrupts; tracing lengthens each gap a little",
                                    noise->no_trace)},
        .run = [noise](const ProbeOptions& options, ProbeWatch& watch) { return probe_noise(options, *noise, watch); }};
}

}  // namespace bc635::cli
