#include <bc635/timers.h>

#include <memory>

#include "cli/commands/probe.hpp"
#include "engine/probes/timers.hpp"
#include "libbc635/base/text.hpp"

namespace bc635::cli {

Probe timers_probe() {
    using Text = std::string_view;
    const auto own = std::make_shared<TimersProbeOptions>();
    return {
        .name = "timers",
        .help = "What many sleeping tasks cost an urgent one, and what timer slack and the timer service save",
        .default_duration_ns = 20 * kSecond,
        .settings = {{"timers", "N", "How many sleepers, up to 20000; 1000 by default",
                      [own](Text text) { own->sleepers = parse_integer(text, 1, 20'000); }},
                     {"timer-period", "DURATION", "How often each sleeper wakes, from 1ms to 1h; 100ms by default",
                      [own](Text text) {
                          own->sleeper_period_ns = parse_duration(text, BC635_TIMERS_MIN_PERIOD_NS, kHour);
                      }},
                     {"tolerance", "DURATION", "How late a sleeper may be in 'slack' and 'served'; 5ms by default",
                      [own](Text text) { own->tolerance_ns = parse_duration(text, 0, kSecond); }},
                     switch_setting("no-trace", "Do without the interrupts' spacing and duration, which take tracing",
                                    own->untraced)},
        .measure_flags = {"period"},
        .run = [own](const ProbeOptions& options, ProbeWatch& watch) { return run_timers_probe(*own, options, watch); },
    };
}

}  // namespace bc635::cli
