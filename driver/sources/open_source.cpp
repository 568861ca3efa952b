#include "driver/sources/open_source.hpp"

#include "driver/sources/card_source.hpp"
#include "driver/transport/sim_transport.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/measure/host_source.hpp"

namespace bc635 {
namespace {

std::unique_ptr<AlarmSource> open_sim_source(const MeasureOptions& options) {
    if (!options.device.empty()) {
        throw bad_input("the simulated card has no PCI address; leave out --device");
    }
    const model::Options card{.behaviour = {.drift_ppm = options.sim_drift_ppm}, .offset_ns = options.sim_offset_ns};
    // The card counts seconds from 1970 in 32 bits.
    const std::int64_t seconds = floor_div(now_ns(CLOCK_REALTIME) + card.offset_ns, kSecond);
    if (seconds < 0 || seconds >= kAllOnes) {
        throw bad_input("--sim-offset {} puts the card outside the years 1970 to 2105; choose a smaller one",
                        format_duration(card.offset_ns));
    }
    return std::make_unique<CardSource>(open_sim_transport(card), options);
}

}  // namespace

std::unique_ptr<AlarmSource> open_source(const MeasureOptions& options) {
    if (options.source == "sim") {
        return open_sim_source(options);
    }
    if (options.source == "host" || options.source == "auto") {
        return open_host_source(options);
    }
    throw environment_error("this build cannot reach a card by {}; use --source host or --source sim",
                            quote(options.source));
}

}  // namespace bc635
