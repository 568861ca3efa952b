#include <algorithm>

#include "driver/sources/card_source.hpp"
#include "driver/sources/card_type.hpp"
#include "driver/transport/sim_transport.hpp"
#include "libbc635/base/errors.hpp"
#include "libbc635/base/text.hpp"
#include "libbc635/base/time.hpp"

namespace bc635 {
namespace {

class SimulatedCard final : public CardType {
public:
    SimulatedCard() : CardType({.names = {"sim"}, .simulated = true}) {}

    std::vector<Setting> settings(MeasureOptions& options) const override {
        using Text = std::string_view;
        return {{"sim-offset", "DURATION", "How far the simulated card is ahead of the host's clock",
                 [&](Text text) { options.sim_offset_ns = parse_duration(text, -3650 * kDay, 3650 * kDay); }},
                {"sim-drift-ppm", "N", "How fast the simulated card gains on the host's clock",
                 [&](Text text) { options.sim_drift_ppm = parse_number(text, -1000, 1000); }},
                {"sim-neighbour", "HANDLER[/INTERVAL]",
                 "A handler on the simulated card's line, such as 200us/50ms; or 'off'",
                 [&](Text text) {
                     if (!is_word(text, "off")) {
                         parse_sim_neighbour(text);
                     }
                     options.sim_neighbour = is_word(text, "off") ? "" : text;
                 }},
                {"sim-event", "WHAT@WHEN[+LENGTH]",
                 "Have the simulated card misbehave, such as unlock@10s+5s or step=37s@10s",
                 [&](Text text) {
                     parse_sim_event(text);
                     if (options.sim_events.size() == kMostSimEvents) {
                         throw bad_input("there are more than the limit of {} events", kMostSimEvents);
                     }
                     options.sim_events.emplace_back(text);
                 },
                 Setting::Kind::kValues}};
    }

    /// Setting up the alarm takes a while, and must not meet the events.
    std::unique_ptr<AlarmSource> open(const MeasureOptions& options, const SystemRoots& /*roots*/) const override {
        return std::make_unique<CardSource>(open_model(options, first_settings(options), true), options);
    }

    std::unique_ptr<Transport> open_transport(const MeasureOptions& options,
                                              const SystemRoots& /*roots*/) const override {
        return open_model(options, {}, false);
    }

    std::vector<Diagnosis> diagnose() const override {
        return {{"source sim", Diagnosis::Level::kOk, "works: a simulated card"}};
    }

private:
    /// A sound card powers up with the heartbeat that is wanted, which spares each start the wait for its next second.
    static model::Settings first_settings(const MeasureOptions& options) {
        const AlarmPlan plan = plan_alarm(options);
        const auto from_power_on = [](const std::string& text) {
            return parse_sim_event(text).start_ns == SimEvent::kPowerOn;
        };
        if (plan.kind != AlarmKind::kHeartbeat || std::ranges::any_of(options.sim_events, from_power_on)) {
            return {};
        }
        const Heartbeat wanted = heartbeat_for(plan.period_ns).value();
        return {.heartbeat_synchronised = true, .heartbeat_n1 = wanted.n1, .heartbeat_n2 = wanted.n2};
    }

    static std::unique_ptr<Transport> open_model(const MeasureOptions& options, const model::Settings& settings,
                                                 bool wait_for_sampler) {
        if (!options.device.empty()) {
            throw bad_input("the simulated card has no PCI address; leave out --device");
        }
        // The card counts seconds from 1970 in 32 bits.
        const std::int64_t seconds = floor_div(now_ns(CLOCK_REALTIME) + options.sim_offset_ns, kSecond);
        if (seconds < 0 || seconds >= kAllOnes) {
            throw bad_input("--sim-offset {} puts the card outside the years 1970 to 2105; choose a smaller one",
                            format_duration(options.sim_offset_ns));
        }
        return open_sim_transport({.settings = settings,
                                   .behaviour = {.drift_ppm = options.sim_drift_ppm},
                                   .offset_ns = options.sim_offset_ns},
                                  {options.sim_neighbour, options.sim_events, wait_for_sampler});
    }
};

}  // namespace

const CardType& simulated_card_type() {
    static const SimulatedCard type;
    return type;
}

void add_simulated_card(SourceTypes& types) {
    types.push_back(&simulated_card_type());
}

}  // namespace bc635
